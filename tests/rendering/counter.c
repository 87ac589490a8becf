// A Vulkan layer that notes, in the file COUNTER_LOG, each call whose cost does not depend on the hardware.

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_layer.h>

static PFN_vkGetInstanceProcAddr instance_function;
static PFN_vkGetDeviceProcAddr device_function;
static VkDevice device;
static int log_file;

// Buffers that the host reads: copies go into them, and the device does nothing else with them.
static VkBuffer readbacks[64];
static unsigned readback_count;

#define NEXT(name) ((PFN_##name)device_function(device, #name))
#define NOTE(what, amount) dprintf(log_file, "%s %llu\n", what, (unsigned long long)(amount))

// Takes this layer's link off the loader's chain.
#define UNLINK(type, kind, info)                                                 \
    type *chain = (type *)info->pNext;                                           \
    while (chain->sType != kind || chain->function != VK_LAYER_LINK_INFO) chain = (type *)chain->pNext; \
    __auto_type link = chain->u.pLayerInfo;                                      \
    chain->u.pLayerInfo = link->pNext

static VkResult own_vkCreateInstance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *host, VkInstance *made) {
    UNLINK(VkLayerInstanceCreateInfo, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, info);
    instance_function = link->pfnNextGetInstanceProcAddr;
    log_file = open(getenv("COUNTER_LOG"), O_WRONLY | O_CREAT | O_APPEND, 0600);
    return ((PFN_vkCreateInstance)instance_function(NULL, "vkCreateInstance"))(info, host, made);
}

static VkResult own_vkCreateDevice(VkPhysicalDevice card, const VkDeviceCreateInfo *info, const VkAllocationCallbacks *host,
                                   VkDevice *made) {
    UNLINK(VkLayerDeviceCreateInfo, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, info);
    device_function = link->pfnNextGetDeviceProcAddr;
    VkResult result = ((PFN_vkCreateDevice)link->pfnNextGetInstanceProcAddr(NULL, "vkCreateDevice"))(card, info, host, made);
    device = *made;
    return result;
}

static VkResult own_vkCreateBuffer(VkDevice on, const VkBufferCreateInfo *info, const VkAllocationCallbacks *host,
                                   VkBuffer *made) {
    NOTE("allocations", 1);
    VkResult result = NEXT(vkCreateBuffer)(on, info, host, made);
    if (info->usage == VK_BUFFER_USAGE_TRANSFER_DST_BIT) readbacks[readback_count++ % 64] = *made;
    return result;
}

static void own_vkCmdCopyBuffer(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count, const VkBufferCopy *parts) {
    const char *way = "uploaded";
    for (unsigned n = 0; n < 64; n++) way = readbacks[n] == to ? "read" : way;
    for (uint32_t n = 0; n < count; n++) NOTE(way, parts[n].size);
    NEXT(vkCmdCopyBuffer)(commands, from, to, count, parts);
}

#define COUNTED(what, name, parameters, ...) \
    static VkResult own_##name parameters {  \
        NOTE(what, 1);                       \
        return NEXT(name)(__VA_ARGS__);      \
    }
#define MAKER(name, Info, Made) \
    COUNTED("allocations", name, (VkDevice a, const Info *b, const VkAllocationCallbacks *c, Made *d), a, b, c, d)

MAKER(vkAllocateMemory, VkMemoryAllocateInfo, VkDeviceMemory)
MAKER(vkCreateImage, VkImageCreateInfo, VkImage)
MAKER(vkCreateShaderModule, VkShaderModuleCreateInfo, VkShaderModule)
COUNTED("allocations", vkAllocateDescriptorSets, (VkDevice a, const VkDescriptorSetAllocateInfo *b, VkDescriptorSet *c), a, b, c)
COUNTED("submissions", vkQueueSubmit, (VkQueue a, uint32_t b, const VkSubmitInfo *c, VkFence d), a, b, c, d)
COUNTED("waits", vkWaitSemaphores, (VkDevice a, const VkSemaphoreWaitInfo *b, uint64_t c), a, b, c)
COUNTED("waits", vkWaitForFences, (VkDevice a, uint32_t b, const VkFence *c, VkBool32 d, uint64_t e), a, b, c, d, e)
COUNTED("stalls", vkQueueWaitIdle, (VkQueue a), a)
COUNTED("stalls", vkDeviceWaitIdle, (VkDevice a), a)

#define OWN(function) \
    if (!strcmp(name, #function)) return (PFN_vkVoidFunction)own_##function

PFN_vkVoidFunction counter_of_device(VkDevice of, const char *name) {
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
    return strcmp(name, "vkGetDeviceProcAddr") ? device_function(of, name) : (PFN_vkVoidFunction)counter_of_device;
}

PFN_vkVoidFunction counter_of_instance(VkInstance of, const char *name) {
    OWN(vkCreateInstance);
    OWN(vkCreateDevice);
    if (!strcmp(name, "vkGetDeviceProcAddr")) return (PFN_vkVoidFunction)counter_of_device;
    return instance_function ? instance_function(of, name) : NULL;
}
