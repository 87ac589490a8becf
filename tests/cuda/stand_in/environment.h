// The log, and the settings that tests give. `driver.cpp` lists both.

#pragma once

#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

namespace {

void log_line(const std::string& line) {
    const char* path = getenv("STAND_IN_LOG");
    if (!path) return;
    FILE* file = fopen(path, "a");
    if (!file) return;
    fprintf(file, "%s\n", line.c_str());
    fclose(file);
}

void log_line(const std::string& words, size_t number) {
    log_line(words + " " + std::to_string(number));
}

__attribute__((constructor)) void log_load() { log_line("load"); }

// The comma-separated entries of an environment variable, or of `fallback` if it is not set.
std::vector<std::string> env_list(const char* variable, const char* fallback) {
    const char* value = getenv(variable);
    std::stringstream text(value ? value : fallback);

    std::vector<std::string> entries;
    std::string entry;
    while (getline(text, entry, ',')) entries.push_back(entry);
    return entries;
}

// What follows `prefix` in the first of a variable's entries that has it, or an empty string.
std::string env_entry(const char* variable, const std::string& prefix) {
    if (!getenv(variable)) return "";
    for (const std::string& entry : env_list(variable, "")) {
        if (entry.compare(0, prefix.size(), prefix) == 0) return entry.substr(prefix.size());
    }
    return "";
}

}  // namespace
