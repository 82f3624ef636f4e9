// Stands in for the header of CUDA's driver, whose functions come through the runtime.
#pragma once

#include <cstdint>

enum CUresult : uint8_t { CUDA_SUCCESS, CUDA_ERROR_INVALID_DEVICE };
using CUdevice = int;
using CUcontext = int*;

CUresult cuDeviceGet(CUdevice* device, int index);
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device);
CUresult cuDevicePrimaryCtxRelease(CUdevice device);
CUresult cuCtxPushCurrent(CUcontext context);
CUresult cuCtxPopCurrent(CUcontext* context);
