// A stand-in for VA-API with a VP8 encoder, for tests alone. It is preloaded over the real library.
//
// It compresses nothing: a picture's packet is the picture's first byte, and zeros.
//
//   STAND_IN_MODES  The rate controls that it has: any of `VBR`, `CBR` and `CQP`.
//   STAND_IN_LOG    A file that gets the name of the one that an encoder is made with.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <va/va.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const struct {
    const char *name;
    unsigned flag;
} MODES[] = {{"VBR", VA_RC_VBR}, {"CBR", VA_RC_CBR}, {"CQP", VA_RC_CQP}};

static const VAImageFormat NV12 = {VA_FOURCC_NV12, VA_LSB_FIRST, 12};

// ---- Surfaces, images and buffers, which are all blocks of memory that are never freed ----

enum { MAX_BLOCKS = 4096, PACKET_BYTES = 16 };

typedef struct {
    unsigned char *bytes;
    // These are a surface's.
    unsigned width, height;
} Block;

// By ID.
static Block blocks[MAX_BLOCKS];
static unsigned block_count;

static VAGenericID new_block(size_t bytes) {
    if (block_count == MAX_BLOCKS) abort();
    blocks[block_count].bytes = calloc(1, bytes);
    return block_count++;
}

VAStatus vaCreateSurfaces(VADisplay display, unsigned format, unsigned width, unsigned height,
                          VASurfaceID *surfaces, unsigned count, VASurfaceAttrib *attributes,
                          unsigned attribute_count) {
    for (unsigned index = 0; index < count; index++) {
        surfaces[index] = new_block(width * height * 3 / 2);
        blocks[surfaces[index]].width = width;
        blocks[surfaces[index]].height = height;
    }
    return VA_STATUS_SUCCESS;
}

VAStatus vaDeriveImage(VADisplay display, VASurfaceID surface, VAImage *image) {
    const Block block = blocks[surface];
    *image = (VAImage){
        .image_id = surface,
        .buf = surface,
        .format = NV12,
        .num_planes = 2,
        .pitches = {block.width, block.width},
        .offsets = {0, block.width * block.height},
    };
    return VA_STATUS_SUCCESS;
}

// Those that were given last. They say where the next packet goes.
static VAEncPictureParameterBufferVP8 picture_parameters;

VAStatus vaCreateBuffer(VADisplay display, VAContextID context, VABufferType type, unsigned bytes,
                        unsigned count, void *data, VABufferID *buffer) {
    *buffer = new_block(bytes * count);
    if (type == VAEncPictureParameterBufferType) memcpy(&picture_parameters, data, bytes);
    if (type == VAEncCodedBufferType) {
        VACodedBufferSegment *packet = (VACodedBufferSegment *)blocks[*buffer].bytes;
        *packet = (VACodedBufferSegment){.size = PACKET_BYTES, .buf = packet + 1};
    }
    return VA_STATUS_SUCCESS;
}

VAStatus vaMapBuffer(VADisplay display, VABufferID buffer, void **address) {
    *address = blocks[buffer].bytes;
    return VA_STATUS_SUCCESS;
}

// ---- What the device can do ----

// FFmpeg takes the first of these if the machine has a GPU, and else the second.
VADisplay vaGetDisplayDRM(int file) { return blocks; }
VADisplay vaGetDisplay(void *x11_display) { return blocks; }

const char *vaQueryVendorString(VADisplay display) { return "Stand-in"; }
int vaMaxNumImageFormats(VADisplay display) { return 1; }
int vaMaxNumProfiles(VADisplay display) { return 1; }
int vaMaxNumEntrypoints(VADisplay display) { return 1; }

VAStatus vaQueryImageFormats(VADisplay display, VAImageFormat *formats, int *count) {
    formats[0] = NV12;
    *count = 1;
    return VA_STATUS_SUCCESS;
}

VAStatus vaQueryConfigProfiles(VADisplay display, VAProfile *profiles, int *count) {
    profiles[0] = VAProfileVP8Version0_3;
    *count = 1;
    return VA_STATUS_SUCCESS;
}

VAStatus vaQueryConfigEntrypoints(VADisplay display, VAProfile profile, VAEntrypoint *entrypoints,
                                  int *count) {
    entrypoints[0] = VAEntrypointEncSlice;
    *count = 1;
    return VA_STATUS_SUCCESS;
}

VAStatus vaQuerySurfaceAttributes(VADisplay display, VAConfigID config, VASurfaceAttrib *attributes,
                                  unsigned *count) {
    *count = 0;
    return VA_STATUS_SUCCESS;
}

static unsigned supported_modes(void) {
    unsigned flags = 0;
    for (size_t mode = 0; mode < COUNT(MODES); mode++) {
        if (strstr(getenv("STAND_IN_MODES"), MODES[mode].name)) flags |= MODES[mode].flag;
    }
    return flags;
}

static unsigned value_of(VAConfigAttribType attribute) {
    if (attribute == VAConfigAttribRateControl) return supported_modes();
    if (attribute == VAConfigAttribEncMaxRefFrames) return 1;
    return VA_ATTRIB_NOT_SUPPORTED;
}

VAStatus vaGetConfigAttributes(VADisplay display, VAProfile profile, VAEntrypoint entrypoint,
                               VAConfigAttrib *attributes, int count) {
    for (int index = 0; index < count; index++) {
        attributes[index].value = value_of(attributes[index].type);
    }
    return VA_STATUS_SUCCESS;
}

// ---- Encoding ----

static void log_mode(unsigned flag) {
    FILE *log = fopen(getenv("STAND_IN_LOG"), "a");
    for (size_t mode = 0; mode < COUNT(MODES); mode++) {
        if (MODES[mode].flag == flag) fprintf(log, "%s\n", MODES[mode].name);
    }
    fclose(log);
}

VAStatus vaCreateConfig(VADisplay display, VAProfile profile, VAEntrypoint entrypoint,
                        VAConfigAttrib *attributes, int count, VAConfigID *config) {
    for (int index = 0; index < count; index++) {
        if (attributes[index].type == VAConfigAttribRateControl) log_mode(attributes[index].value);
    }
    *config = 0;
    return VA_STATUS_SUCCESS;
}

VAStatus vaCreateContext(VADisplay display, VAConfigID config, int width, int height, int flags,
                         VASurfaceID *surfaces, int surface_count, VAContextID *context) {
    *context = 0;
    return VA_STATUS_SUCCESS;
}

static VASurfaceID picture_to_encode;

VAStatus vaBeginPicture(VADisplay display, VAContextID context, VASurfaceID picture) {
    picture_to_encode = picture;
    return VA_STATUS_SUCCESS;
}

VAStatus vaEndPicture(VADisplay display, VAContextID context) {
    const Block coded = blocks[picture_parameters.coded_buf];
    unsigned char *packet = ((VACodedBufferSegment *)coded.bytes)->buf;
    packet[0] = blocks[picture_to_encode].bytes[0];
    return VA_STATUS_SUCCESS;
}

// ---- Functions that need only succeed ----

static VAStatus succeed(void) { return VA_STATUS_SUCCESS; }

// The label gives the function its real name without meeting the header's declaration of that.
#define SUCCEEDS(name) VAStatus own_##name(void) __asm__(#name) __attribute__((alias("succeed")))

SUCCEEDS(vaInitialize);
SUCCEEDS(vaSetErrorCallback);
SUCCEEDS(vaSetInfoCallback);
SUCCEEDS(vaRenderPicture);
SUCCEEDS(vaSyncBuffer);
SUCCEEDS(vaSyncSurface);
SUCCEEDS(vaUnmapBuffer);
SUCCEEDS(vaDestroyBuffer);
SUCCEEDS(vaDestroyImage);
SUCCEEDS(vaDestroySurfaces);
SUCCEEDS(vaDestroyContext);
SUCCEEDS(vaDestroyConfig);
SUCCEEDS(vaTerminate);
