// Starting the driver, naming its errors, and describing its devices.

#pragma once

#include "state.h"

namespace {

constexpr int COMPUTE_CAPABILITY_MAJOR = 9;

int write_uuid(CUuuid* uuid, const Card& card) {
    const std::string digits = env_entry("STAND_IN_UUID", std::to_string(card.number) + "=");
    if (digits.empty()) {
        snprintf(uuid->bytes, sizeof uuid->bytes, "stand-in card %c", 'A' + card.number);
        return SUCCESS;
    }
    if (digits.size() != 2 * sizeof uuid->bytes) return INVALID_VALUE;
    for (size_t index = 0; index < sizeof uuid->bytes; index++) {
        uuid->bytes[index] = stoi(digits.substr(2 * index, 2), nullptr, 16);
    }
    return SUCCESS;
}

}  // namespace

extern "C" {

int cuInit(unsigned /*flags*/) {
    ENTER();
    visible_devices.clear();
    for (const std::string& card : env_list("CUDA_VISIBLE_DEVICES", "0,1")) {
        // The driver ignores the rest of the list after an entry that names no card.
        if (card != "0" && card != "1") break;
        visible_devices.push_back(&cards[stoi(card)]);
    }
    return visible_devices.empty() ? NO_DEVICE : SUCCESS;
}

int cuDriverGetVersion(int* version) {
    ENTER();
    *version = 12000;
    return SUCCESS;
}

int cuGetErrorName(int /*code*/, const char** name) {
    ENTER();
    *name = "CUDA_ERROR";
    return SUCCESS;
}

int cuGetErrorString(int code, const char** text) {
    ENTER();
    switch (code) {
        case OUT_OF_MEMORY:
            *text = "out of memory";
            break;
        case ILLEGAL_ADDRESS:
            *text = "an illegal memory access was encountered";
            break;
        case NOT_SUPPORTED:
            *text = "operation not supported";
            break;
        default:
            *text = "stand-in error";
    }
    return SUCCESS;
}

int cuDeviceGetCount(int* count) {
    // Device 0 exists whenever `cuInit` has succeeded.
    ENTER_WITH_DEVICE(0);
    *count = visible_devices.size();
    return SUCCESS;
}

int cuDeviceGet(int* device, int number) {
    ENTER_WITH_DEVICE(number);
    *device = number;
    return SUCCESS;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
    ENTER_WITH_DEVICE(device);
    switch (attribute) {
        case CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT:
            *value = ALIGNMENT;
            break;
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
            *value = COMPUTE_CAPABILITY_MAJOR;
            break;
        default:
            *value = 0;
    }
    return SUCCESS;
}

int cuDeviceGetName(char* name, int length, int device) {
    ENTER_WITH_DEVICE(device);
    snprintf(name, length, "Stand-in %c", 'A' + visible_devices[device]->number);
    return SUCCESS;
}

int cuDeviceGetUuid(CUuuid* uuid, int device) {
    ENTER_WITH_DEVICE(device);
    return write_uuid(uuid, *visible_devices[device]);
}

int cuDeviceGetUuid_v2(CUuuid* uuid, int device) {
    ENTER_WITH_DEVICE(device);
    return write_uuid(uuid, *visible_devices[device]);
}

int cuDeviceCanAccessPeer(int* can_access, int device, int /*peer*/) {
    ENTER_WITH_DEVICE(device);
    *can_access = false;
    return SUCCESS;
}

}  // extern "C"
