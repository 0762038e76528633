// Hitchless for C++17. Each method is the call in hitchless.h that it names, under the same rules of
// threads and lifetimes, and throws hitchless::Error where that fails.
#ifndef HITCHLESS_HPP
#define HITCHLESS_HPP

#include <exception>
#include <future>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "hitchless.h"

namespace hitchless {

// A call or a load that has failed.
class Error : public std::runtime_error {
public:
    Error(hl_status status, const char* message) : std::runtime_error(message), status_(status) {}
    hl_status status() const noexcept { return status_; }

private:
    hl_status status_;
};

// Throws unless a C call went well.
inline void check(hl_status status) {
    if (status != HL_OK) throw Error(status, hl_last_error());
}

// A struct of hitchless.h, with its defaults and its size.
template <class T>
T make() noexcept {
    T value{};
    value.size = sizeof value;
    return value;
}

// Runs the body of a C callback, and makes a status of what it throws.
template <class F>
uint32_t guard(F&& body) noexcept {
    try {
        std::forward<F>(body)();
        return HL_OK;
    } catch (const Error& error) {
        return hl_fail(error.status(), error.what());
    } catch (const std::exception& error) {
        return hl_fail(HL_ERROR_OTHER, error.what());
    } catch (...) {
        return hl_fail(HL_ERROR_OTHER, "an exception was thrown");
    }
}

namespace detail {

template <class T, class = void>
inline constexpr bool is_sized = false;
template <class T>
inline constexpr bool is_sized<T, std::void_t<decltype(T::size)>> = true;

// Makes a call whose last parameter is `out`.
template <class T, class F, class... Args>
T get(F call, Args... args) {
    T value{};
    if constexpr (is_sized<T>) value.size = sizeof value;
    check(call(args..., &value));
    return value;
}

// Carries an exception around the library's frames, which must not be unwound.
inline thread_local std::exception_ptr thrown;

template <class F, class... Args>
uint32_t run(void* function, Args... args) noexcept {
    return guard([&] {
        try {
            (*static_cast<F*>(function))(args...);
        } catch (...) {
            if (!thrown) thrown = std::current_exception();
            throw;
        }
    });
}

template <class F>
void destroy(void* function) noexcept {
    delete static_cast<F*>(function);
}

// Makes a call that may run the game's functions. One that is further up the stack keeps its own exception.
template <class F, class... Args>
void running(F call, Args... args) {
    std::exception_ptr outer = std::exchange(thrown, nullptr);
    const hl_status status = call(args...);
    if (auto own = std::exchange(thrown, std::move(outer))) std::rethrow_exception(own);
    check(status);
}

template <class Handle>
class Owned {
public:
    // Takes a handle over.
    explicit Owned(Handle handle = {}) noexcept : handle_(handle) {}
    Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
    Owned& operator=(Owned&& other) noexcept {
        Owned old(std::exchange(handle_, std::exchange(other.handle_, {})));
        return *this;
    }
    ~Owned() {
        if (handle_.id != 0) hl_release(handle_.id);
    }
    // For the C calls. It stays this object's.
    Handle handle() const noexcept { return handle_; }
    explicit operator bool() const noexcept { return handle_.id != 0; }

protected:
    Handle handle_;
};

}  // namespace detail

// A counted reference to an asset. When the last goes, its load is cancelled or it is cached.
class Asset : public detail::Owned<hl_asset> {
public:
    using Owned::Owned;
    // A reference of its own to an asset that is only lent, as an entity's is.
    static Asset share(hl_asset lent) {
        return Asset(lent.id != 0 ? detail::get<hl_asset>(hl_asset_clone, lent) : lent);
    }
    Asset() = default;
    Asset(const Asset& other) : Asset(share(other.handle_)) {}
    Asset(Asset&&) noexcept = default;
    Asset& operator=(const Asset& other) { return *this = Asset(other); }
    Asset& operator=(Asset&&) noexcept = default;

    hl_asset_info info() const { return detail::get<hl_asset_info>(hl_asset_get_info, handle_); }
    bool is_ready() const { return info().state == HL_STATE_READY; }
    bool is_done() const { return is_ready() || info().state == HL_STATE_FAILED; }
    void wait() const { check(hl_asset_wait(handle_)); }
    void raise_priority(int16_t priority) const { check(hl_asset_raise_priority(handle_, priority)); }
    void set_priority(int16_t priority) const { check(hl_asset_set_priority(handle_, priority)); }
    void set_want(const hl_want& want) const { check(hl_asset_set_want(handle_, &want)); }
    hl_detail detail() const { return detail::get<hl_detail>(hl_asset_get_detail, handle_); }
    Asset dependency(uint32_t index) const {
        return Asset(detail::get<hl_asset>(hl_asset_get_dependency, handle_, index));
    }

    // Has a pump call `done` with an hl_status. What it throws leaves that pump when the pump is over.
    template <class F>
    void on_done(F done) const {
        auto call = [](void* user, hl_status status) { detail::run<F>(user, status); };
        check(hl_asset_on_done(handle_, call, new F(std::move(done)), detail::destroy<F>));
    }

    hl_texture texture() const { return detail::get<hl_texture>(hl_asset_get_texture, handle_); }
    hl_sound sound() const { return detail::get<hl_sound>(hl_asset_get_sound, handle_); }
    hl_download_info download() const {
        return detail::get<hl_download_info>(hl_asset_get_download, handle_);
    }
    hl_model model() const { return detail::get<hl_model>(hl_asset_get_model, handle_); }
    hl_node node(uint32_t index) const { return detail::get<hl_node>(hl_asset_get_node, handle_, index); }
    hl_primitive primitive(uint32_t mesh = 0, uint32_t index = 0) const {
        return detail::get<hl_primitive>(hl_asset_get_primitive, handle_, mesh, index);
    }
    hl_material material(uint32_t index = 0) const {
        return detail::get<hl_material>(hl_asset_get_material, handle_, index);
    }
    Asset material_texture(uint32_t material, hl_slot slot) const {
        return Asset(detail::get<hl_asset>(hl_asset_get_material_texture, handle_, material, slot));
    }
    float height_at(float x, float z) const {
        return detail::get<float>(hl_asset_get_height_at, handle_, x, z);
    }
    void* custom() const { return detail::get<void*>(hl_asset_get_custom, handle_); }
};

// Several loads under one progress.
class Batch : public detail::Owned<hl_batch> {
public:
    using Owned::Owned;
    hl_batch_info info() const { return detail::get<hl_batch_info>(hl_batch_get_info, handle_); }
    void wait() const { check(hl_batch_wait(handle_)); }
    void set_priority(int16_t priority) const { check(hl_batch_set_priority(handle_, priority)); }
    void set_want(const hl_want& want) const { check(hl_batch_set_want(handle_, &want)); }
    void add_build(uint64_t id) const { check(hl_batch_add_build(handle_, id)); }
};

// A scene on its way in. It goes on if this is destroyed.
class SceneLoad : public detail::Owned<hl_scene_load> {
public:
    using Owned::Owned;
    hl_scene_load_info info() const {
        return detail::get<hl_scene_load_info>(hl_scene_load_get_info, handle_);
    }
    bool is_done() const {
        const uint32_t stage = info().stage;
        return stage == HL_STAGE_DONE || stage == HL_STAGE_FAILED || stage == HL_STAGE_CANCELLED;
    }
    void activate() const { check(hl_scene_load_activate(handle_)); }
    void cancel() const { check(hl_scene_load_cancel(handle_)); }
};

// The result of a task, which runs on if this is destroyed.
template <class T>
class Future {
public:
    bool is_done() const { return detail::get<bool>(hl_task_is_done, task_.handle()); }
    void cancel() const { check(hl_task_cancel(task_.handle())); }
    void set_priority(int16_t priority) const { check(hl_task_set_priority(task_.handle(), priority)); }
    // Blocks as hl_task_wait does. Returns what the task returned, or throws what it threw. Once.
    T get() {
        check(hl_task_wait(task_.handle()));
        if (!result_.valid()) throw std::future_error(std::future_errc::no_state);
        return result_.get();
    }

private:
    friend class Streamer;
    Future(hl_task task, std::future<T> result) : task_(task), result_(std::move(result)) {}
    detail::Owned<hl_task> task_;
    std::future<T> result_;
};

// Inside a task: lets more urgent work run, and throws once the task is cancelled.
inline void checkpoint() { check(hl_task_checkpoint()); }

// Loads, threads, progress and scenes. The thread that makes it is its engine thread.
class Streamer {
public:
    explicit Streamer(const hl_streamer_options& options)
        : handle_(detail::get<hl_streamer>(hl_streamer_create, &options)) {}
    // Over one folder, zip archive or URL.
    explicit Streamer(const std::string& root, hl_streamer_options options = make<hl_streamer_options>()) {
        const char* text = root.c_str();
        options.roots = &text;
        options.root_count = 1;
        check(hl_streamer_create(&options, &handle_));
    }
    Streamer(const Streamer&) = delete;
    Streamer& operator=(const Streamer&) = delete;
    // Blocks as hl_streamer_destroy does, and destroys the uploader's objects on this thread. Not in one of
    // its own callbacks.
    ~Streamer() {
        hl_bind_to_current_thread(handle_);
        hl_streamer_destroy(handle_);
    }
    hl_streamer handle() const noexcept { return handle_; }

    // Throws what a posted function throws. The rest stay queued.
    void pump() const { detail::running(hl_pump, handle_); }
    hl_stats stats() const { return detail::get<hl_stats>(hl_get_stats, handle_); }
    hl_event event(uint32_t index) const { return detail::get<hl_event>(hl_get_event, handle_, index); }
    void set_budget(double milliseconds) const { check(hl_set_budget(handle_, milliseconds)); }
    void set_workers(uint16_t count) const { check(hl_set_workers(handle_, count)); }
    void set_async_loading(bool on) const { check(hl_set_async_loading(handle_, on)); }
    void set_cache_limit(uint64_t bytes) const { check(hl_set_cache_limit(handle_, bytes)); }
    void clear_cache() const { check(hl_clear_cache(handle_)); }

    void start_streaming() const { check(hl_start_streaming(handle_)); }
    void set_gpu_budget(uint64_t bytes) const { check(hl_set_gpu_budget(handle_, bytes)); }
    hl_gpu_memory gpu_memory() const { return detail::get<hl_gpu_memory>(hl_get_gpu_memory, handle_); }
    std::vector<hl_gpu_holder> gpu_holders(size_t most) const {
        std::vector<hl_gpu_holder> holders(most, make<hl_gpu_holder>());
        holders.resize(detail::get<size_t>(hl_get_gpu_holders, handle_, holders.data(), most));
        return holders;
    }
    void note_camera_cut() const { check(hl_note_camera_cut(handle_)); }
    void note_device_lost() const { check(hl_note_device_lost(handle_)); }
    void replace_uploader(const hl_uploader& uploader) const {
        check(hl_replace_uploader(handle_, &uploader));
    }

    [[nodiscard]] Asset load(const std::string& path,
                             const hl_asset_options& options = make<hl_asset_options>()) const {
        return Asset(detail::get<hl_asset>(hl_load, handle_, path.c_str(), &options));
    }
    [[nodiscard]] Batch preload(const std::vector<std::string>& paths,
                                const hl_asset_options& options = make<hl_asset_options>()) const {
        return Batch(detail::get<hl_batch>(hl_preload, handle_, texts(paths).data(), paths.size(), &options));
    }
    [[nodiscard]] Asset download_size(const std::vector<std::string>& paths) const {
        return Asset(detail::get<hl_asset>(hl_download_size, handle_, texts(paths).data(), paths.size()));
    }
    [[nodiscard]] Asset download(const std::vector<std::string>& paths) const {
        return Asset(detail::get<hl_asset>(hl_download, handle_, texts(paths).data(), paths.size()));
    }
    void reload(const std::string& path) const { check(hl_reload(handle_, path.c_str())); }

    void bind_to_current_thread() const { check(hl_bind_to_current_thread(handle_)); }
    bool is_on_engine_thread() const { return detail::get<bool>(hl_is_on_engine_thread, handle_); }
    // What `function` throws reaches whoever runs it: the caller of post, drain or pump. An empty one is
    // ignored.
    template <class F>
    void post(F function) const {
        send(hl_post, std::move(function));
    }
    template <class F>
    void defer(F function) const {
        send(hl_defer, std::move(function));
    }
    void drain() const { detail::running(hl_drain, handle_); }

    // Has a worker call `function`.
    template <class F>
    Future<std::invoke_result_t<F&>> enqueue(F function, int16_t priority = 0) const {
        using Task = std::packaged_task<std::invoke_result_t<F&>()>;
        Task task(std::move(function));
        auto result = task.get_future();
        hl_task spawned{};
        check(hl_task_spawn(handle_, priority, detail::run<Task>, new Task(std::move(task)),
                            detail::destroy<Task>, &spawned));
        return {spawned, std::move(result)};
    }
    size_t queue_size() const { return detail::get<size_t>(hl_pool_get_queue_size, handle_); }
    void shut_down_pool(bool cancel = false) const { check(hl_pool_shut_down(handle_, cancel)); }
    void start_pool(uint16_t workers) const { check(hl_pool_start(handle_, workers)); }
    bool is_async_thread() const { return detail::get<bool>(hl_is_async_thread, handle_); }
    void flush() const { check(hl_flush(handle_)); }

    void start_build(uint64_t id, hl_build_kind kind, const std::string& name) const {
        check(hl_start_build(handle_, id, kind, name.c_str()));
    }
    void update_progress(uint64_t id, double progress) const {
        check(hl_update_progress(handle_, id, progress));
    }
    void complete_build(uint64_t id) const { check(hl_complete_build(handle_, id)); }
    void fail_build(uint64_t id, const std::string& cause) const {
        check(hl_fail_build(handle_, id, cause.c_str()));
    }
    hl_overall_progress overall_progress() const {
        return detail::get<hl_overall_progress>(hl_get_overall_progress, handle_);
    }

    void register_scene(const std::string& name, const std::string& path) const {
        check(hl_register_scene(handle_, name.c_str(), path.c_str()));
    }
    SceneLoad load_scene(const std::string& scene, const hl_scene_load_options& options) const {
        return SceneLoad(detail::get<hl_scene_load>(hl_load_scene, handle_, scene.c_str(), &options));
    }
    SceneLoad load_scene(const std::string& scene, hl_scene_mode mode = HL_SCENE_COVERED) const {
        auto options = make<hl_scene_load_options>();
        options.mode = mode;
        return load_scene(scene, options);
    }
    void set_scene_priority(uint64_t group, int16_t priority) const {
        check(hl_set_scene_priority(handle_, group, priority));
    }
    void unload(uint64_t group) const { check(hl_unload(handle_, group)); }
    hl_scene_state scene_state() const { return detail::get<hl_scene_state>(hl_get_scene_state, handle_); }
    // An empty name is none.
    void set_loading_scene(const std::string& scene, double delay = 0, double budget_ms = 0) const {
        check(hl_set_loading_scene(handle_, scene.empty() ? nullptr : scene.c_str(), delay, budget_ms));
    }
    void hold_loading() const { check(hl_hold_loading(handle_)); }
    void release_loading() const { check(hl_release_loading(handle_)); }
    bool is_covered(uint64_t group) const { return detail::get<bool>(hl_is_covered, handle_, group); }
    void preload_scene(const std::string& scene) const { check(hl_preload_scene(handle_, scene.c_str())); }
    double preload_progress(const std::string& scene) const {
        return detail::get<double>(hl_get_preload_progress, handle_, scene.c_str());
    }
    void cancel_preload(const std::string& scene) const { check(hl_cancel_preload(handle_, scene.c_str())); }
    SceneLoad begin_scene_loader(uint64_t group, uint32_t index, bool activate) const {
        return SceneLoad(detail::get<hl_scene_load>(hl_scene_loader_begin, handle_, group, index, activate));
    }
    hl_zone add_zone(const hl_zone_options& options) const {
        return detail::get<hl_zone>(hl_add_zone, handle_, &options);
    }
    void remove_zone(hl_zone zone) const { check(hl_remove_zone(handle_, zone)); }
    void move_zone(hl_zone zone, const hl_transform& to) const { check(hl_move_zone(handle_, zone, &to)); }
    void move_entity(uint64_t group, uint32_t index, const float* world) const {
        check(hl_move_entity(handle_, group, index, world));
    }
    void move_origin(double x, double y, double z) const { check(hl_move_origin(handle_, x, y, z)); }
    void set_screen(float height, float field_of_view) const {
        check(hl_set_screen(handle_, height, field_of_view));
    }
    void set_wait_for_detail(bool wait) const { check(hl_set_wait_for_detail(handle_, wait)); }
    hl_zone_progress zone_progress(float x, float y, float z) const {
        return detail::get<hl_zone_progress>(hl_get_zone_progress, handle_, x, y, z);
    }
    void set_wait_for_zones(bool wait) const { check(hl_set_wait_for_zones(handle_, wait)); }
    void set_viewers(const std::vector<hl_viewer>& viewers) const {
        check(hl_set_viewers(handle_, viewers.data(), viewers.size()));
    }

private:
    static std::vector<const char*> texts(const std::vector<std::string>& paths) {
        std::vector<const char*> all;
        all.reserve(paths.size());
        for (const auto& path : paths) all.push_back(path.c_str());
        return all;
    }

    template <class Call, class F>
    void send(Call call, F function) const {
        // A std::function or a pointer, but not a lambda, which may convert to a pointer.
        if constexpr (std::is_assignable_v<F&, std::nullptr_t>) {
            if (!function) return;
        }
        detail::running(call, handle_, detail::run<F>, new F(std::move(function)), detail::destroy<F>);
    }

    hl_streamer handle_{};
};

// While it lives, its thread can load and make assets at once. Their uploads are recorded, and go to the
// pumps when the outermost scope ends.
class AsyncThreadScope {
public:
    explicit AsyncThreadScope(const Streamer& streamer)
        : handle_(detail::get<hl_scope>(hl_scope_begin, streamer.handle())) {}
    AsyncThreadScope(const AsyncThreadScope&) = delete;
    AsyncThreadScope& operator=(const AsyncThreadScope&) = delete;
    ~AsyncThreadScope() { hl_scope_end(handle_); }
    hl_scope handle() const noexcept { return handle_; }

    void commit() const { check(hl_scope_commit(handle_)); }
    [[nodiscard]] Asset load(const std::string& path,
                             const hl_asset_options& options = make<hl_asset_options>()) const {
        return Asset(detail::get<hl_asset>(hl_scope_load, handle_, path.c_str(), &options));
    }
    [[nodiscard]] Asset create_picture(const std::string& name, uint32_t width, uint32_t height,
                                       const uint8_t* pixels) const {
        return Asset(
            detail::get<hl_asset>(hl_scope_create_picture, handle_, name.c_str(), width, height, pixels));
    }
    [[nodiscard]] Asset create_mesh(const std::string& name, const hl_mesh_data& data) const {
        return Asset(detail::get<hl_asset>(hl_scope_create_mesh, handle_, name.c_str(), &data));
    }

private:
    hl_scope handle_;
};

}  // namespace hitchless

#endif
