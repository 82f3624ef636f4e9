// Stops daemon threads in bevops's calls when the interpreter exits.
//
// Before 3.14, Python ends a thread that asks for the GIL during shutdown with pthread_exit, and
// unwinding through C++ destructors, ours or PyTorch's, aborts the process. So such a thread is
// parked for good before that can happen, as later releases do themselves.
#pragma once

namespace bevops::python {

// Once, with the GIL.
void watch_for_shutdown();

// Marks this thread as one that shutdown should give a moment to be parked.
void note_calling_thread();

// Whether another thread is shutting the interpreter down.
bool must_park();

// Without the GIL.
[[noreturn]] void park();

}  // namespace bevops::python
