// Functions that FFmpeg and GStreamer demand when they load the driver, and that no test needs.

#pragma once

#include "state.h"

#define UNSUPPORTED(function)          \
    extern "C" int function() {        \
        ENTER();                       \
        return unsupported(#function); \
    }

UNSUPPORTED(cuArray3DCreate_v2)
UNSUPPORTED(cuArrayDestroy)
UNSUPPORTED(cuCtxDisablePeerAccess)
UNSUPPORTED(cuCtxEnablePeerAccess)
UNSUPPORTED(cuCtxSetLimit)
UNSUPPORTED(cuDeviceComputeCapability)
UNSUPPORTED(cuDevicePrimaryCtxReset)
UNSUPPORTED(cuGLGetDevices_v2)
UNSUPPORTED(cuGraphicsGLRegisterBuffer)
UNSUPPORTED(cuGraphicsGLRegisterImage)
UNSUPPORTED(cuGraphicsMapResources)
UNSUPPORTED(cuGraphicsResourceGetMappedPointer_v2)
UNSUPPORTED(cuGraphicsResourceSetMapFlags_v2)
UNSUPPORTED(cuGraphicsSubResourceGetMappedArray)
UNSUPPORTED(cuGraphicsUnmapResources)
UNSUPPORTED(cuGraphicsUnregisterResource)
UNSUPPORTED(cuLinkAddData)
UNSUPPORTED(cuLinkComplete)
UNSUPPORTED(cuLinkCreate)
UNSUPPORTED(cuLinkDestroy)
UNSUPPORTED(cuMemAllocManaged)
UNSUPPORTED(cuMemcpy)
UNSUPPORTED(cuMemcpyAsync)
UNSUPPORTED(cuModuleGetGlobal)
UNSUPPORTED(cuStreamAddCallback)
UNSUPPORTED(cuTexObjectCreate)
UNSUPPORTED(cuTexObjectDestroy)
UNSUPPORTED(cuvidCreateVideoParser)
UNSUPPORTED(cuvidCreateVideoSource)
UNSUPPORTED(cuvidCreateVideoSourceW)
UNSUPPORTED(cuvidCtxLock)
UNSUPPORTED(cuvidCtxLockCreate)
UNSUPPORTED(cuvidCtxLockDestroy)
UNSUPPORTED(cuvidCtxUnlock)
UNSUPPORTED(cuvidDestroyVideoParser)
UNSUPPORTED(cuvidDestroyVideoSource)
UNSUPPORTED(cuvidGetDecodeStatus)
UNSUPPORTED(cuvidGetSourceAudioFormat)
UNSUPPORTED(cuvidGetSourceVideoFormat)
UNSUPPORTED(cuvidGetVideoSourceState)
UNSUPPORTED(cuvidParseVideoData)
UNSUPPORTED(cuvidReconfigureDecoder)
UNSUPPORTED(cuvidSetVideoSourceState)
