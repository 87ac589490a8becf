// A stand-in for a V4L2 camera at /dev/video98, to preload: 64x48 YUYV at 25 frames a second, each a little brighter.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

enum { WIDTH = 64, HEIGHT = 48, BYTES = 2 * WIDTH * HEIGHT, ROOM = 1 << 16, BUFFERS = 4 };
static int camera = -1;
// The frames so far, and a bit for each buffer that may be filled.
static unsigned taken;
static _Atomic unsigned queued;

int open64(const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const int mode = va_arg(rest, int);
    va_end(rest);
    if (strcmp(path, "/dev/video98")) return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
    camera = memfd_create("camera", 0);
    return ftruncate(camera, ROOM * BUFFERS) ? -1 : camera;
}

static int take(struct v4l2_buffer* buffer) {
    unsigned char frame[BYTES];
    usleep(40000);
    for (int n = 0; n < BYTES; n++) frame[n] = n % 2 ? 128 : 16 + (taken < 219 ? taken : 219);
    taken++;
    buffer->index = __builtin_ctz(queued);
    queued &= ~(1 << buffer->index);
    buffer->bytesused = BYTES;
    gettimeofday(&buffer->timestamp, NULL);
    return pwrite(camera, frame, BYTES, buffer->index * ROOM) == BYTES ? 0 : -1;
}

int ioctl(int file, unsigned long request, void* argument) {
    if (file != camera) return syscall(SYS_ioctl, file, request, argument);
    struct v4l2_buffer* buffer = argument;
    switch ((unsigned)request) {
        case VIDIOC_QUERYCAP:
            ((struct v4l2_capability*)argument)->capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
            return 0;
        case VIDIOC_G_FMT:
        case VIDIOC_S_FMT:
            ((struct v4l2_format*)argument)->fmt.pix = (struct v4l2_pix_format){WIDTH, HEIGHT, V4L2_PIX_FMT_YUYV, V4L2_FIELD_NONE};
            return 0;
        case VIDIOC_G_PARM:
            ((struct v4l2_streamparm*)argument)->parm.capture.timeperframe = (struct v4l2_fract){1, 25};
            return 0;
        case VIDIOC_REQBUFS:
            ((struct v4l2_requestbuffers*)argument)->count = BUFFERS;
            return 0;
        case VIDIOC_QUERYBUF:
            buffer->length = BYTES;
            buffer->m.offset = buffer->index * ROOM;
            return 0;
        case VIDIOC_QBUF:
            queued |= 1 << buffer->index;
            return 0;
        case VIDIOC_DQBUF:
            return take(buffer);
        case VIDIOC_G_INPUT:
        case VIDIOC_ENUMINPUT:
        case VIDIOC_STREAMON:
        case VIDIOC_STREAMOFF:
            return 0;
        default:
            errno = ENOTTY;
            return -1;
    }
}
