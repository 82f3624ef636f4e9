/* The C API of libbevops_c. It is C99, and serves every operator from its schema:
 *
 *   bevops_call* call;
 *   bevops_call_create("nms_bev", &call);
 *   bevops_call_set_input(call, "boxes", &boxes);
 *   bevops_call_set_input(call, "scores", &scores);
 *   bevops_call_set_real(call, "iou_threshold", 0.5);
 *   if (bevops_call_run(call) != BEVOPS_OK) puts(bevops_last_error());
 *   bevops_call_get_output(call, "kept", &kept);
 *   bevops_call_destroy(call);
 *
 * A call keeps its settings, so a program makes it once and runs it for each frame. One thread at a
 * time may use a call. No function lets an exception out.
 *
 * Within libbevops_c.so.1, functions, operators and their arguments are only ever added.
 */
#ifndef BEVOPS_C_API_H
#define BEVOPS_C_API_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size,cppcoreguidelines-*)
 */
#include <stddef.h>
#include <stdint.h>

#define BEVOPS_EXPORT __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* An array is DLPack's DLTensor. If you use <dlpack/dlpack.h>, include it first.
 * Strides count elements; NULL means row-major. */
#ifdef DLPACK_DLPACK_H_
typedef DLDataType bevops_dtype;
typedef DLTensor bevops_tensor;
#else
typedef struct {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes; /* always 1 */
} bevops_dtype;

typedef struct {
  void* data;
  struct {
    int32_t device_type;
    int32_t device_id;
  } device;
  int32_t ndim;
  bevops_dtype dtype;
  int64_t* shape;
  int64_t* strides;
  uint64_t byte_offset;
} bevops_tensor;
#endif

/* DLPack's numbers for a device_type, and for a dtype's code. */
#define BEVOPS_CPU 1
#define BEVOPS_CUDA 2
#define BEVOPS_INT 0
#define BEVOPS_FLOAT 2
#define BEVOPS_BFLOAT 4
#define BEVOPS_BOOL 6

typedef enum {
  BEVOPS_OK = 0,
  BEVOPS_VALUE_ERROR = 1,  /* a bad name, shape, option, offset or device */
  BEVOPS_TYPE_ERROR = 2,   /* a bad element type, or a missing argument */
  BEVOPS_MEMORY_ERROR = 3, /* a result or workspace too large to allocate */
  BEVOPS_DEVICE_ERROR = 4, /* CUDA failed, or is not part of this build */
  BEVOPS_OTHER_ERROR = 5
} bevops_status;

/* The message of this thread's last failure. It lasts until the next one. */
BEVOPS_EXPORT const char* bevops_last_error(void);
BEVOPS_EXPORT const char* bevops_version(void);

/* Counts from 0, and gives NULL past the last. */
BEVOPS_EXPORT const char* bevops_operator_name(int32_t index);

typedef struct bevops_call bevops_call;

BEVOPS_EXPORT bevops_status bevops_call_create(const char* operator_name, bevops_call** call);
BEVOPS_EXPORT void bevops_call_destroy(bevops_call* call);

/* The operator's declaration as a table to read. */
BEVOPS_EXPORT const char* bevops_call_schema(const bevops_call* call);
/* These count from 0, and give NULL past the last. */
BEVOPS_EXPORT const char* bevops_call_input_name(const bevops_call* call, int32_t index);
BEVOPS_EXPORT const char* bevops_call_option_name(const bevops_call* call, int32_t index);
BEVOPS_EXPORT const char* bevops_call_output_name(const bevops_call* call, int32_t index);

/* The description is copied, and the data is borrowed. NULL leaves an optional input out. */
BEVOPS_EXPORT bevops_status bevops_call_set_input(bevops_call* call, const char* name,
                                                  const bevops_tensor* tensor);

/* An option has its default until it is set. A flag is an integer. */
BEVOPS_EXPORT bevops_status bevops_call_set_integer(bevops_call* call, const char* name,
                                                    int64_t value);
BEVOPS_EXPORT bevops_status bevops_call_set_real(bevops_call* call, const char* name, double value);
BEVOPS_EXPORT bevops_status bevops_call_set_choice(bevops_call* call, const char* name,
                                                   const char* choice);
BEVOPS_EXPORT bevops_status bevops_call_set_integers(bevops_call* call, const char* name,
                                                     const int64_t* values, int32_t count);
/* For an option that may be none, such as a cap. */
BEVOPS_EXPORT bevops_status bevops_call_set_none(bevops_call* call, const char* name);

/* Checks the arguments, and plans for these inputs and any smaller ones. It reads no data. Later
 * runs keep to this plan. `workspace_bytes` may be NULL. */
BEVOPS_EXPORT bevops_status bevops_call_plan(bevops_call* call, size_t* workspace_bytes);

/* Lends every output, or none. Each is what bevops_call_get_output gives after planning, with your
 * data. One whose size depends on the data is any dense array with room enough. NULL takes it back.
 */
BEVOPS_EXPORT bevops_status bevops_call_set_output(bevops_call* call, const char* name,
                                                   const bevops_tensor* tensor);
/* On the call's device, and aligned to 64. With this and the outputs lent, a run on the CPU
 * allocates nothing. */
BEVOPS_EXPORT bevops_status bevops_call_set_workspace(bevops_call* call, void* data, size_t bytes);
/* A cudaStream_t. */
BEVOPS_EXPORT bevops_status bevops_call_set_stream(bevops_call* call, void* stream);

/* Calls work(0, task) to work(workers - 1, task) once each, in any order and on any threads, and
 * returns when all have returned. */
typedef void (*bevops_executor)(void* user, int32_t workers, void (*work)(int32_t, void*),
                                void* task);

/* With a NULL executor, the threads are those of bevops's pool. By default it uses every core. */
BEVOPS_EXPORT bevops_status bevops_call_set_threads(bevops_call* call, int32_t threads,
                                                    bevops_executor executor, void* user);

BEVOPS_EXPORT bevops_status bevops_call_run(bevops_call* call);

/* After a run, the result. After planning, its description: `data` is NULL, and a size that depends
 * on the data is -1. It lasts until the call is next planned, run or destroyed. */
BEVOPS_EXPORT bevops_status bevops_call_get_output(const bevops_call* call, const char* name,
                                                   bevops_tensor* tensor);

/* Gives libtorch the operators of torch.ops.bevops, so that it can run AOTInductor packages. */
BEVOPS_EXPORT bevops_status bevops_register_with_libtorch(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size,cppcoreguidelines-*) */

#endif
