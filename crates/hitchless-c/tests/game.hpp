// An engine in memory: a source, a loader, an uploader and a host.
#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <functional>
#include <hitchless.hpp>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <vector>

using namespace hitchless;
using namespace std::string_literals;
using Names = std::set<std::string>;

template <class F>
hl_status status_of(F call) {
    try {
        call();
        return HL_OK;
    } catch (const Error& error) {
        return error.status();
    }
}

template <class T>
std::vector<T> list(const T* items, size_t count) {
    return {items, items + count};
}

inline const uint8_t* bytes_of(const std::string& text) {
    return reinterpret_cast<const uint8_t*>(text.data());
}

struct Game {
    std::map<std::string, std::string> files{
        // Red and green; a triangle that wears it; two samples.
        {"a.tga", "\0\0\2\0\0\0\0\0\0\0\0\0\2\0\1\0\40\50\0\0\377\377\0\377\0\377"s},
        {"a.bin", std::string(14, 0) + "\x80\x3f" + std::string(14, 0) + "\x80\x3f" + std::string(4, 0)},
        {"a.gltf",
         R"({"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"name": "n", "mesh": 0}],
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "material": 0}]}],
            "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}, "metallicFactor": 0.5}}],
            "textures": [{"source": 0}], "images": [{"uri": "a.tga"}],
            "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
            "bufferViews": [{"buffer": 0, "byteLength": 36}], "buffers": [{"uri": "a.bin", "byteLength": 36}]})"},
        {"a.wav",
         "RIFF\50\0\0\0WAVEfmt \20\0\0\0\1\0\1\0\100\37\0\0\200\76\0\0\2\0\20\0data\4\0\0\0\0\100\0\300"s},
        {"a.level", "any"},
        {"old.scene.json", R"({"entities": [{"name": "old"}]})"},
        {"screen.scene.json", R"({"entities": [{"name": "screen"}]})"},
        {"new.scene.json", R"({"environment": {"fog": {"color": [1, 1, 1], "density": 0.5}}, "entities":
            [{"name": "new", "model": "a.gltf", "components": {"Health": {"id": 18446744073709551615, "most": 3, "seed": -9007199254740993}}}]})"}};
    std::mutex reading;
    std::vector<std::string> reads;
    std::vector<hl_read> slow_reads;
    std::map<uint64_t, std::string> gpu;
    uint64_t objects = 0;
    bool is_gpu_full = false, is_gpu_lost = false;
    std::map<uint64_t, float> x_of_group;
    std::map<uint64_t, Names> built;
    std::set<uint64_t> shown;
    std::string components, failure;
    float fog = 0;
    std::function<void()> on_scene_loaded = [] {};
    std::function<void(hl_load_context)> load_level = [](hl_load_context) {};
    std::function<void(const hl_entity&)> on_spawn = [](const hl_entity&) {};
    std::optional<Streamer> streamer;

    static Game& of(void* user) { return *static_cast<Game*>(user); }
    const Streamer* operator->() const {
        return &streamer.value();
    }  // NOLINT(bugprone-unchecked-optional-access)

    using Adjust = std::function<void(hl_streamer_options&, hl_source&)>;

    explicit Game(uint16_t workers = 0, bool keep_data = true, const Adjust& adjust = {}) {
        auto source = make<hl_source>();
        source.user = this;
        source.read = [](void* user, const char* path, hl_read read) {
            const std::lock_guard lock(of(user).reading);
            of(user).reads.emplace_back(path);
            if (std::string(path).rfind("slow", 0) == 0) return of(user).slow_reads.push_back(read);
            const auto file = of(user).files.find(path);
            if (file == of(user).files.end())
                return void(hl_read_fail(read, HL_ERROR_NOT_FOUND, "no such file"));
            hl_read_finish(read, reinterpret_cast<const uint8_t*>(file->second.data()), file->second.size());
        };
        auto loader = make<hl_loader>();
        loader.extension = "note";
        loader.load = [](void*, hl_load_context loading, const char*, const uint8_t* data, size_t size,
                         void** out) {
            return guard([&] {
                if (size == 1) throw Error(HL_ERROR_MALFORMED, "it is too short");
                const std::string text(data, data + size);
                check(hl_load_context_depend(loading, text.c_str()));
                *out = new std::string(text);
            });
        };
        loader.destroy = [](void*, void* value) { delete static_cast<std::string*>(value); };
        auto levels = make<hl_loader>();
        levels.user = this;
        levels.extension = "level";
        levels.load = [](void* user, hl_load_context loading, const char*, const uint8_t*, size_t, void**) {
            return guard([&] { of(user).load_level(loading); });
        };
        const hl_loader* loaders[] = {&loader, &levels};
        const auto own_uploader = uploader();
        const auto own_host = host();
        auto options = make<hl_streamer_options>();
        options.source = &source;
        options.loaders = loaders;
        options.loader_count = 2;
        options.uploader = &own_uploader;
        options.host = &own_host;
        options.keep_data = keep_data;
        if (adjust) adjust(options, source);
        streamer.emplace(options).set_workers(workers);
        // Nothing then depends on the clock.
        (*this)->set_budget(INFINITY);
    }

    ~Game() {
        streamer.reset();
        CHECK(gpu.empty());
    }

    hl_uploader uploader() {
        auto it = make<hl_uploader>();
        it.user = this;
        it.bc = true;
        it.create_texture = [](void* user, const char*, const hl_texture*, uint64_t* out) {
            return of(user).create(out);
        };
        it.create_buffer = [](void* user, const char*, const hl_buffer*, uint64_t* out) {
            return of(user).create(out);
        };
        it.write_texture = [](void* user, const hl_texture* texture, const hl_texture_region*,
                              const uint8_t* data, size_t size) {
            return guard([&] { of(user).gpu.at(texture->gpu).append(data, data + size); });
        };
        it.write_buffer = [](void* user, const hl_buffer* buffer, uint64_t, const uint8_t* data,
                             size_t size) {
            return guard([&] { of(user).gpu.at(buffer->gpu).append(data, data + size); });
        };
        it.destroy_texture =
            it.destroy_buffer = [](void* user, uint64_t object) { CHECK(of(user).gpu.erase(object) == 1); };
        return it;
    }

    uint32_t create(uint64_t* out) {
        if (is_gpu_full) return hl_fail(HL_ERROR_UPLOAD, "no room");
        if (is_gpu_lost) return hl_fail(HL_ERROR_DEVICE_LOST, "it was reset");
        gpu[*out = ++objects];
        return HL_OK;
    }

    hl_scene_host host() {
        auto it = make<hl_scene_host>();
        it.user = this;
        it.spawn = [](void* user, const hl_entity* entity) {
            return guard([&] {
                if (entity->name == "refused"s) throw std::runtime_error("not here");
                of(user).built[entity->group].insert(entity->name);
                of(user).on_spawn(*entity);
                if (entity->components) of(user).components = entity->components;
                if (entity->model.id) CHECK(Asset::share(entity->model).is_ready());
            });
        };
        it.reveal = [](void* user, uint64_t group) { of(user).shown.insert(group); };
        it.place = [](void* user, uint64_t group, const float* placement) {
            of(user).x_of_group[group] = placement[12];
        };
        it.hide = [](void* user, uint64_t group) { of(user).shown.erase(group); };
        it.end = [](void* user, uint64_t group) { of(user).built.erase(group); };
        it.set_environment = [](void* user, const hl_environment* environment) {
            of(user).fog = environment->fog_density;
        };
        it.on_scene_loaded = [](void* user, uint64_t) { of(user).on_scene_loaded(); };
        it.on_scene_failed = [](void* user, uint64_t, const char* error) { of(user).failure = error; };
        return it;
    }

    Names names() {
        Names all;
        for (const uint64_t group : shown) all.insert(built[group].begin(), built[group].end());
        return all;
    }

    template <class F>
    void until(F holds) {
        for (; !holds(); std::this_thread::yield()) (*this)->pump();
    }

    void frames(int count = 20) {
        while (count-- > 0) (*this)->pump();
    }
};
