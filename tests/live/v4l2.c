// Stand-ins for V4L2 cameras, to be preloaded.
//
// /dev/video98 gives 64x48 YUYV at 25 frames a second. Each frame is a flat grey, one level
// brighter than the one before, until it starts again from black. /dev/video99 is unplugged.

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

enum {
    WIDTH = 64,
    HEIGHT = 48,
    FRAME_BYTES = 2 * WIDTH * HEIGHT,
    FRAMES_PER_SECOND = 25,
    BUFFER_COUNT = 4,
    // Buffers are mapped one by one, so each has to begin on a page.
    BUFFER_STRIDE = 1 << 16,
    BLACK = 16,
    LEVEL_COUNT = 220,
    NO_COLOUR = 128,
};

// The camera is a file in memory, so that mapping its buffers needs no stand-in.
static int camera_file = -1;
static unsigned frame_count;
// A bit for each buffer that may be filled.
static _Atomic unsigned queued_buffers;

int open64(const char* path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    const int mode = va_arg(arguments, int);
    va_end(arguments);

    if (strcmp(path, "/dev/video98") == 0) {
        camera_file = memfd_create("camera", 0);
        return ftruncate(camera_file, BUFFER_STRIDE * BUFFER_COUNT) == 0 ? camera_file : -1;
    }
    if (strcmp(path, "/dev/video99") == 0) {
        errno = ENOENT;
        return -1;
    }
    return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

// Waits for the next frame, and puts it in a free buffer.
static int capture(struct v4l2_buffer* buffer) {
    usleep(1000000 / FRAMES_PER_SECOND);
    // A real camera also skips frames while a slow reader holds all its buffers.
    while (queued_buffers == 0) {
        usleep(1000000 / FRAMES_PER_SECOND);
    }

    unsigned char frame[FRAME_BYTES];
    for (int byte = 0; byte < FRAME_BYTES; byte += 2) {
        frame[byte] = BLACK + frame_count % LEVEL_COUNT;
        frame[byte + 1] = NO_COLOUR;
    }
    frame_count++;

    buffer->index = __builtin_ctz(queued_buffers);
    queued_buffers &= ~(1 << buffer->index);
    buffer->bytesused = FRAME_BYTES;
    gettimeofday(&buffer->timestamp, NULL);

    const ssize_t written = pwrite(camera_file, frame, FRAME_BYTES, buffer->index * BUFFER_STRIDE);
    return written == FRAME_BYTES ? 0 : -1;
}

int ioctl(int file, unsigned long request, void* argument) {
    if (file != camera_file) {
        return syscall(SYS_ioctl, file, request, argument);
    }

    // The argument is whichever of these the request takes.
    struct v4l2_capability* capability = argument;
    struct v4l2_format* format = argument;
    struct v4l2_streamparm* parameters = argument;
    struct v4l2_requestbuffers* buffers = argument;
    struct v4l2_buffer* buffer = argument;

    switch ((unsigned)request) {
        case VIDIOC_QUERYCAP:
            capability->capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
            return 0;
        case VIDIOC_G_FMT:
        case VIDIOC_S_FMT:
            format->fmt.pix = (struct v4l2_pix_format){
                .width = WIDTH,
                .height = HEIGHT,
                .pixelformat = V4L2_PIX_FMT_YUYV,
                .field = V4L2_FIELD_NONE,
            };
            return 0;
        case VIDIOC_G_PARM:
            parameters->parm.capture.timeperframe = (struct v4l2_fract){1, FRAMES_PER_SECOND};
            return 0;
        case VIDIOC_REQBUFS:
            buffers->count = BUFFER_COUNT;
            return 0;
        case VIDIOC_QUERYBUF:
            buffer->length = FRAME_BYTES;
            buffer->m.offset = buffer->index * BUFFER_STRIDE;
            return 0;
        case VIDIOC_QBUF:
            queued_buffers |= 1 << buffer->index;
            return 0;
        case VIDIOC_DQBUF:
            return capture(buffer);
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
