// A stand-in for an ONNX Runtime that has the CUDA provider, for tests alone.
//
// It loads the real library for the CPU, which matches the pattern REAL_LIBRARY, and replaces a few
// entries of its table of functions. The stand-in driver's device memory is the host's, so models
// read it in place. They do so at once and on no stream, as the real provider may for a node that
// runs on the CPU. So a batch that was not waited for gives wrong numbers.
//
// Tests control it with these environment variables:
//
//   STAND_IN_LOG        A file that gets these lines, for models that have the provider:
//                         provider device=N use_tf32=N stream=ADDRESS
//                         model input on device      or `on host`, for each input of each run
//   STAND_IN_RUN_ERROR  If set, every run with the provider fails with this message.
//   STAND_IN_NO_TF32    If set, the option `use_tf32` is unknown, as in old versions.

#include <dlfcn.h>
#include <glob.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// ---- ONNX Runtime's C interface ----

// Null for success.
typedef void *Status;

typedef struct {
    void *const *(*GetApi)(uint32_t version);
    const char *(*GetVersionString)(void);
} OrtApiBase;

// The version of the table, and its length in that version. Later versions only add to its end.
enum { API_VERSION = 17, API_LENGTH = 276 };

// Places in the table.
enum {
    CreateStatus = 0,
    CreateSession = 7,
    Run = 9,
    CreateTensorWithDataAsOrtValue = 49,
    CreateCpuMemoryInfo = 69,
    MemoryInfoGetName = 71,
    MemoryInfoGetId = 72,
    ReleaseSessionOptions = 100,
    GetAvailableProviders = 125,
    ReleaseAvailableProviders = 126,
    SessionOptionsAppendExecutionProvider_CUDA_V2 = 204,
    CreateCUDAProviderOptions = 205,
    UpdateCUDAProviderOptions = 206,
    ReleaseCUDAProviderOptions = 208,
};

enum { ORT_FAIL = 1 };
enum { DEVICE_ALLOCATOR = 0, DEFAULT_MEMORY = 0 };

// That of CUDA's allocations, which the real provider's kernels count on.
enum { DEVICE_ALIGNMENT = 256 };

static void *const *real_api;
static void *host_memory_info;

// The real function of this name, which returns a status and has these types of parameters.
#define REAL(name, ...) ((Status(*)(__VA_ARGS__))real_api[name])

// The real function that `own_NAME` replaces.
#define REPLACED(name) ((__typeof__(&own_##name))real_api[name])

static Status failure(const char *message) {
    return REAL(CreateStatus, int, const char *)(ORT_FAIL, message);
}

static void log_line(const char *format, ...) {
    const char *path = getenv("STAND_IN_LOG");
    FILE *file = path ? fopen(path, "a") : NULL;
    if (!file) return;

    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    fputc('\n', file);
    fclose(file);
}

// ---- Which device each of the real library's sessions, options and tensors is on ----

enum { HOST = -1 };

typedef struct Placement {
    const void *object;
    int device;
    struct Placement *next;
} Placement;

static Placement *placements;
static pthread_mutex_t placements_mutex = PTHREAD_MUTEX_INITIALIZER;

// The caller holds the mutex.
static Placement *placement_of(const void *object) {
    for (Placement *placement = placements; placement; placement = placement->next) {
        if (placement->object == object) return placement;
    }
    Placement *added = malloc(sizeof *added);
    *added = (Placement){object, HOST, placements};
    placements = added;
    return added;
}

static void set_device(const void *object, int device) {
    pthread_mutex_lock(&placements_mutex);
    placement_of(object)->device = device;
    pthread_mutex_unlock(&placements_mutex);
}

static int device_of(const void *object) {
    pthread_mutex_lock(&placements_mutex);
    const int device = placement_of(object)->device;
    pthread_mutex_unlock(&placements_mutex);
    return device;
}

// ---- The provider ----

typedef struct {
    int device;
    int use_tf32;
    unsigned long long stream;
} Provider;

static Status own_GetAvailableProviders(const char ***names, int *count) {
    static const char *NAMES[] = {"CUDAExecutionProvider", "CPUExecutionProvider"};
    *names = NAMES;
    *count = sizeof NAMES / sizeof *NAMES;
    return NULL;
}

static Status own_ReleaseAvailableProviders(const char **names, int count) { return NULL; }

static Status own_CreateCUDAProviderOptions(Provider **provider) {
    *provider = malloc(sizeof **provider);
    // These are the real provider's defaults.
    **provider = (Provider){.device = 0, .use_tf32 = 1, .stream = 0};
    return NULL;
}

static Status own_UpdateCUDAProviderOptions(Provider *provider, const char *const *keys,
                                            const char *const *values, size_t count) {
    for (size_t index = 0; index < count; index++) {
        const char *key = keys[index];
        const unsigned long long value = strtoull(values[index], NULL, 10);
        if (!strcmp(key, "device_id")) {
            provider->device = value;
        } else if (!strcmp(key, "user_compute_stream")) {
            provider->stream = value;
        } else if (!strcmp(key, "use_tf32") && !getenv("STAND_IN_NO_TF32")) {
            provider->use_tf32 = value;
        } else if (strcmp(key, "has_user_compute_stream")) {
            char message[200];
            snprintf(message, sizeof message, "Unknown provider option: \"%s\".", key);
            return failure(message);
        }
    }
    return NULL;
}

static void own_ReleaseCUDAProviderOptions(Provider *provider) { free(provider); }

static Status own_SessionOptionsAppendExecutionProvider_CUDA_V2(void *options,
                                                                const Provider *provider) {
    log_line("provider device=%d use_tf32=%d stream=%llu", provider->device, provider->use_tf32,
             provider->stream);
    set_device(options, provider->device);
    return NULL;
}

// ---- Sessions and tensors ----

static void own_ReleaseSessionOptions(void *options) {
    // Options without the provider may be given the same address later.
    set_device(options, HOST);
    REPLACED(ReleaseSessionOptions)(options);
}

static Status own_CreateSession(const void *environment, const char *path, const void *options,
                                void **session) {
    const Status status = REPLACED(CreateSession)(environment, path, options, session);
    if (!status) set_device(*session, device_of(options));
    return status;
}

static int device_of_memory(const void *memory_info) {
    const char *name;
    REAL(MemoryInfoGetName, const void *, const char **)(memory_info, &name);
    if (strcmp(name, "Cuda")) return HOST;

    int device;
    REAL(MemoryInfoGetId, const void *, int *)(memory_info, &device);
    return device;
}

static Status own_CreateTensorWithDataAsOrtValue(const void *memory_info, void *data, size_t bytes,
                                                 const int64_t *shape, size_t rank, int type,
                                                 void **tensor) {
    const int device = device_of_memory(memory_info);
    if (device != HOST && (uintptr_t)data % DEVICE_ALIGNMENT != 0) {
        return failure("misaligned address");
    }

    const Status status = REPLACED(CreateTensorWithDataAsOrtValue)(host_memory_info, data, bytes,
                                                                   shape, rank, type, tensor);
    if (!status) set_device(*tensor, device);
    return status;
}

static Status own_Run(void *session, const void *options, const char *const *input_names,
                      const void *const *inputs, size_t input_count,
                      const char *const *output_names, size_t output_count, void **outputs) {
    const int device = device_of(session);
    for (size_t index = 0; index < input_count; index++) {
        const int input_device = device_of(inputs[index]);
        if (input_device != HOST && input_device != device) {
            return failure("an input is on a device that the model is not on");
        }
        if (device != HOST) log_line("model input on %s", input_device == HOST ? "host" : "device");
    }

    const char *error = getenv("STAND_IN_RUN_ERROR");
    if (error && device != HOST) return failure(error);
    return REPLACED(Run)(session, options, input_names, inputs, input_count, output_names,
                         output_count, outputs);
}

// ---- Loading ----

static void *own_api[API_LENGTH];
static OrtApiBase own_base;

static void *const *own_GetApi(uint32_t version) {
    if (version <= API_VERSION) return own_api;
    fprintf(stderr, "the stand-in for ONNX Runtime needs the API_LENGTH of version %u\n", version);
    return NULL;
}

static const OrtApiBase *load_real_library(void) {
    glob_t found;
    void *library = NULL;
    if (glob(REAL_LIBRARY, 0, NULL, &found) == 0) library = dlopen(found.gl_pathv[0], RTLD_NOW);
    globfree(&found);
    if (!library) {
        fprintf(stderr, "%s cannot be loaded; try `make test`\n", REAL_LIBRARY);
        abort();
    }
    const OrtApiBase *(*get_base)(void) = dlsym(library, "OrtGetApiBase");
    return get_base();
}

#define REPLACE(name) own_api[name] = own_##name

static void set_up(void) {
    const OrtApiBase *real_base = load_real_library();
    own_base = (OrtApiBase){own_GetApi, real_base->GetVersionString};
    real_api = real_base->GetApi(API_VERSION);
    REAL(CreateCpuMemoryInfo, int, int, void **)(DEVICE_ALLOCATOR, DEFAULT_MEMORY,
                                                 &host_memory_info);

    memcpy(own_api, real_api, sizeof own_api);
    REPLACE(GetAvailableProviders);
    REPLACE(ReleaseAvailableProviders);
    REPLACE(CreateCUDAProviderOptions);
    REPLACE(UpdateCUDAProviderOptions);
    REPLACE(ReleaseCUDAProviderOptions);
    REPLACE(SessionOptionsAppendExecutionProvider_CUDA_V2);
    REPLACE(ReleaseSessionOptions);
    REPLACE(CreateSession);
    REPLACE(CreateTensorWithDataAsOrtValue);
    REPLACE(Run);
}

const OrtApiBase *OrtGetApiBase(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    return &own_base;
}
