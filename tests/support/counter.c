// A Vulkan layer that notes each call whose cost does not depend on the hardware.
//
// It writes a line with a name and an amount to the file COUNTER_LOG, and passes the call on.
//
// If COUNTER_LOSS is `FUNCTION N`, the device is lost at the Nth call of that function. The layer
// notes that, and gives VK_ERROR_DEVICE_LOST for every call that it can until a device is opened.

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_layer.h>

// These look up the functions of the next layer down.
static PFN_vkGetInstanceProcAddr next_instance_function;
static PFN_vkGetDeviceProcAddr next_device_function;

// The program uses only one at a time.
static VkDevice the_device;
static bool is_lost;
static int log_file;

// Buffers that the host reads: copies go into them, and the device does nothing else with them.
#define MAX_READBACKS 64
static VkBuffer readbacks[MAX_READBACKS];
static unsigned readback_count;

#define NEXT(name) ((PFN_##name)next_device_function(the_device, #name))

static void note(const char *name, unsigned long long amount) {
    if (name) dprintf(log_file, "%s %llu\n", name, amount);
}

// Whether the device is lost by the time of this call.
static bool is_lost_at(const char *function) {
    static unsigned call_count;

    const char *loss = getenv("COUNTER_LOSS");
    char fatal_function[64];
    unsigned fatal_call;
    if (is_lost || !loss || sscanf(loss, "%63s %u", fatal_function, &fatal_call) != 2) {
        return is_lost;
    }
    if (strcmp(function, fatal_function) || ++call_count != fatal_call) return false;

    // A device that is really lost runs nothing more, so its program may free what was in use.
    NEXT(vkDeviceWaitIdle)(the_device);
    note("losses", 1);
    is_lost = true;
    return true;
}

// Takes this layer's link off the loader's chain, and leaves it in a new variable `link`.
#define TAKE_LINK(Info, structure_type, info)                                         \
    Info *chain = (Info *)info->pNext;                                                \
    while (chain->sType != structure_type || chain->function != VK_LAYER_LINK_INFO) { \
        chain = (Info *)chain->pNext;                                                 \
    }                                                                                 \
    __auto_type link = chain->u.pLayerInfo;                                           \
    chain->u.pLayerInfo = link->pNext

static VkResult own_vkCreateInstance(const VkInstanceCreateInfo *info,
                                     const VkAllocationCallbacks *allocator, VkInstance *instance) {
    TAKE_LINK(VkLayerInstanceCreateInfo, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, info);
    next_instance_function = link->pfnNextGetInstanceProcAddr;
    log_file = open(getenv("COUNTER_LOG"), O_WRONLY | O_CREAT | O_APPEND, 0600);

    PFN_vkVoidFunction create = next_instance_function(NULL, "vkCreateInstance");
    return ((PFN_vkCreateInstance)create)(info, allocator, instance);
}

static VkResult own_vkCreateDevice(VkPhysicalDevice adapter, const VkDeviceCreateInfo *info,
                                   const VkAllocationCallbacks *allocator, VkDevice *device) {
    TAKE_LINK(VkLayerDeviceCreateInfo, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, info);
    next_device_function = link->pfnNextGetDeviceProcAddr;

    PFN_vkVoidFunction create = link->pfnNextGetInstanceProcAddr(NULL, "vkCreateDevice");
    VkResult result = ((PFN_vkCreateDevice)create)(adapter, info, allocator, device);
    the_device = *device;
    is_lost = false;
    return result;
}

static VkResult own_vkCreateBuffer(VkDevice device, const VkBufferCreateInfo *info,
                                   const VkAllocationCallbacks *allocator, VkBuffer *buffer) {
    note("allocations", 1);
    VkResult result = NEXT(vkCreateBuffer)(device, info, allocator, buffer);
    if (info->usage == VK_BUFFER_USAGE_TRANSFER_DST_BIT) {
        readbacks[readback_count++ % MAX_READBACKS] = *buffer;
    }
    return result;
}

static void own_vkCmdCopyBuffer(VkCommandBuffer commands, VkBuffer from, VkBuffer to,
                                uint32_t region_count, const VkBufferCopy *regions) {
    const char *direction = "uploaded";
    for (unsigned index = 0; index < MAX_READBACKS; index++) {
        if (readbacks[index] == to) direction = "read";
    }
    for (uint32_t index = 0; index < region_count; index++) {
        note(direction, regions[index].size);
    }
    NEXT(vkCmdCopyBuffer)(commands, from, to, region_count, regions);
}

// Defines a function that counts its calls under the name `counter`, unless that is null, and that
// fails once the device is lost.
#define COUNTED(counter, function, parameters, arguments)       \
    static VkResult own_##function parameters {                 \
        note(counter, 1);                                       \
        if (is_lost_at(#function)) return VK_ERROR_DEVICE_LOST; \
        return NEXT(function) arguments;                        \
    }

// The same for a function that creates one object.
#define COUNTED_CREATION(function, Info, Object)                                                  \
    COUNTED("allocations", function,                                                              \
            (VkDevice device, const Info *info, const VkAllocationCallbacks *host, Object *made), \
            (device, info, host, made))

COUNTED_CREATION(vkAllocateMemory, VkMemoryAllocateInfo, VkDeviceMemory)
COUNTED_CREATION(vkCreateImage, VkImageCreateInfo, VkImage)
COUNTED_CREATION(vkCreateShaderModule, VkShaderModuleCreateInfo, VkShaderModule)
COUNTED("allocations", vkAllocateDescriptorSets,
        (VkDevice device, const VkDescriptorSetAllocateInfo *info, VkDescriptorSet *sets),
        (device, info, sets))
COUNTED("submissions", vkQueueSubmit,
        (VkQueue queue, uint32_t count, const VkSubmitInfo *submissions, VkFence fence),
        (queue, count, submissions, fence))
COUNTED("waits", vkWaitSemaphores,
        (VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t timeout),
        (device, info, timeout))
COUNTED("waits", vkWaitForFences,
        (VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all, uint64_t timeout),
        (device, count, fences, all, timeout))
COUNTED("stalls", vkQueueWaitIdle, (VkQueue queue), (queue))
COUNTED("stalls", vkDeviceWaitIdle, (VkDevice device), (device))
COUNTED(NULL, vkGetSemaphoreCounterValue, (VkDevice device, VkSemaphore semaphore, uint64_t *value),
        (device, semaphore, value))
COUNTED(NULL, vkAcquireNextImageKHR,
        (VkDevice device, VkSwapchainKHR swapchain, uint64_t timeout, VkSemaphore semaphore,
         VkFence fence, uint32_t *index),
        (device, swapchain, timeout, semaphore, fence, index))
COUNTED(NULL, vkQueuePresentKHR, (VkQueue queue, const VkPresentInfoKHR *info), (queue, info))
COUNTED(NULL, vkMapMemory,
        (VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
         VkMemoryMapFlags flags, void **address),
        (device, memory, offset, size, flags, address))

// Returns this layer's version of a function, if that is the one that `name` asks for.
#define OWN(function) \
    if (!strcmp(name, #function)) return (PFN_vkVoidFunction)own_##function

PFN_vkVoidFunction counter_of_device(VkDevice device, const char *name) {
    OWN(vkCreateBuffer);
    OWN(vkCmdCopyBuffer);
    OWN(vkAllocateMemory);
    OWN(vkCreateImage);
    OWN(vkCreateShaderModule);
    OWN(vkAllocateDescriptorSets);
    OWN(vkQueueSubmit);
    OWN(vkWaitSemaphores);
    OWN(vkWaitForFences);
    OWN(vkQueueWaitIdle);
    OWN(vkDeviceWaitIdle);
    OWN(vkGetSemaphoreCounterValue);
    OWN(vkAcquireNextImageKHR);
    OWN(vkQueuePresentKHR);
    OWN(vkMapMemory);
    if (!strcmp(name, "vkGetDeviceProcAddr")) return (PFN_vkVoidFunction)counter_of_device;
    return next_device_function(device, name);
}

PFN_vkVoidFunction counter_of_instance(VkInstance instance, const char *name) {
    OWN(vkCreateInstance);
    OWN(vkCreateDevice);
    if (!strcmp(name, "vkGetDeviceProcAddr")) return (PFN_vkVoidFunction)counter_of_device;
    return next_instance_function ? next_instance_function(instance, name) : NULL;
}
