// A stand-in for NVIDIA's driver and its video decoder, for tests alone. It runs the real kernels'
// source as C++, one thread at a time. FFmpeg's NVDEC code and GStreamer's `cudaupload` and
// `cudadownload` run on it too.
//
// It is as strict as the driver about contexts and handles, and as lazy as the driver may be:
// queued work runs only when something waits for it. So a missing wait, or memory that is reused
// too early, gives wrong numbers. Device memory comes from the heap, so valgrind sees overruns. It
// shows nothing about warps or speed.
//
// Tests control it with these environment variables:
//
//   STAND_IN_LOG     A file that gets the lines below.
//   STAND_IN_MEMORY  How many bytes each of the two cards has.
//   STAND_IN_OLD     If set, no PTX loads, as with a driver that is too old.
//   STAND_IN_UUID    CARD=DIGITS,... A card's UUID, as 32 hexadecimal digits.
//   STAND_IN_FAIL    FUNCTION:N=CODE,... From its Nth call on, counting from 1, FUNCTION fails with
//                    CODE. A code from 700 on is then given by every call that needs a context,
//                    unless it is 801, "not supported".
//   STAND_IN_FAULTS  LEVEL=FAULT,... A batch meets FAULT if the first sample of its first camera
//                    is LEVEL. A FAULT is `crash`, `stall` or one of the driver's error codes. A
//                    code below 700 refuses the launch. One from 700 on is reported only once the
//                    kernel has run, and then by every later call that needs a context.
//
// The log has these lines. CARD is a card's own number, whatever CUDA_VISIBLE_DEVICES says.
//
//   load                 The library was loaded.
//   open CARD            A primary context was retained.
//   new context CARD     Another context was made.
//   no context           A call needed a context, and its thread had none.
//   unsupported WHAT     A call asked for something that the stand-in lacks.
//   launch KERNEL        A kernel was queued.
//   decode CARD          A picture was decoded.
//   import BYTES         Vulkan's memory was imported.
//   upload BYTES         A copy to a device from pinned memory,
//   pageable BYTES       or from other host memory.
//   cost: read BYTES     A copy to the host.
//   cost: copy BYTES     A copy within a device.
//   cost: allocation     Device memory or pinned memory was allocated.
//   cost: stall          The host waited for a stream or a context,
//   cost: wait           or for an event.
//
// The parts are compiled as one, which is several times quicker than compiling each.

#include "contexts.h"
#include "copies.h"
#include "devices.h"
#include "external_memory.h"
#include "kernels.h"
#include "memory.h"
#include "nvdec.h"
#include "streams.h"
#include "unsupported.h"
