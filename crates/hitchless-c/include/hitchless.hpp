// Hitchless for C++17. Each method is the call in hitchless.h that it names, under the same rules of
// threads and lifetimes, and returns a Result.
//
// With exceptions, a Result<T> is a plain T, and a failure throws hitchless::Error. Without them, or if
// HITCHLESS_NO_EXCEPTIONS is defined, it holds the T or the Error.
#ifndef HITCHLESS_HPP
#define HITCHLESS_HPP

#include <exception>
#include <future>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "hitchless.h"

#if !defined(HITCHLESS_NO_EXCEPTIONS) && !defined(__cpp_exceptions) && !defined(_CPPUNWIND)
#define HITCHLESS_NO_EXCEPTIONS
#endif

// Unreal has a macro of this name. Under it, write (hitchless::check)(status).
#pragma push_macro("check")
#undef check

namespace hitchless {
#ifdef HITCHLESS_NO_EXCEPTIONS
// So that one program can have files of both kinds.
inline namespace no_exceptions {
#endif

// A call or a load that has failed.
class Error : public std::runtime_error {
public:
    Error(hl_status status, const char* message) : std::runtime_error(message), status_(status) {}
    hl_status status() const noexcept { return status_; }

private:
    hl_status status_;
};

#ifdef HITCHLESS_NO_EXCEPTIONS

template <class T>
class Result;

// How a call went.
template <>
class Result<void> {
public:
    Result() = default;
    Result(Error error) : error_(std::move(error)) {}
    bool ok() const noexcept { return !error_; }
    hl_status status() const noexcept { return error_ ? error_->status() : HL_OK; }
    // Empty if it went well. It lasts as long as this does.
    const char* message() const noexcept { return error_ ? error_->what() : ""; }

private:
    std::optional<Error> error_;
};

// How a call went, and what it gave if that was well. Taking the value of a failure ends the program. It is
// no bool, so that a Result<bool> cannot be mistaken for its value.
template <class T>
class [[nodiscard]] Result : public Result<void> {
public:
    Result(T value) : value_(std::move(value)) {}
    Result(Error error) : Result<void>(std::move(error)) {}
    T* operator->() { return value_ ? &*value_ : (std::terminate(), nullptr); }
    const T* operator->() const { return value_ ? &*value_ : (std::terminate(), nullptr); }
    T& operator*() & { return *operator->(); }
    const T& operator*() const& { return *operator->(); }
    T operator*() && { return std::move(*operator->()); }
    T value_or(T other) && { return std::move(value_).value_or(std::move(other)); }
    T value_or(T other) const& { return value_.value_or(std::move(other)); }

private:
    std::optional<T> value_;
};

// Makes a Result of a C call's status.
inline Result<void> check(hl_status status) {
    return status == HL_OK ? Result<void>() : Error(status, hl_last_error());
}

// Runs the body of a C callback, and makes a status of the Result that it returns, if it returns one.
template <class F>
uint32_t guard(F&& body) noexcept {
    if constexpr (std::is_base_of_v<Result<void>, std::invoke_result_t<F>>) {
        const auto result = std::forward<F>(body)();
        return result.ok() ? uint32_t{HL_OK} : hl_fail(result.status(), result.message());
    } else {
        std::forward<F>(body)();
        return HL_OK;
    }
}

#else

template <class T>
using Result = T;

// Throws unless a C call went well.
inline void check(hl_status status) {
    if (status != HL_OK) throw Error(status, hl_last_error());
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

#endif

// A struct of hitchless.h, with its defaults and its size.
template <class T>
T make() noexcept {
    T value{};
    value.size = sizeof value;
    return value;
}

// A struct of hitchless.h that keeps its text alive, as do its copies. Keep it with `auto`.
template <class T>
class WithText : public T {
public:
    WithText(const T& value = {}, std::shared_ptr<hl_text> text = {}) : T(value), text_(std::move(text)) {}

private:
    std::shared_ptr<hl_text> text_;
};

namespace detail {

template <class T, class = void>
inline constexpr bool is_sized = false;
template <class T>
inline constexpr bool is_sized<T, std::void_t<decltype(T::size)>> = true;

template <class T>
Result<T> fail(hl_status status, const char* message = hl_last_error()) {
#ifdef HITCHLESS_NO_EXCEPTIONS
    return Error(status, message);
#else
    throw Error(status, message);
#endif
}

inline std::shared_ptr<hl_text> keep_text() { return {hl_text_keep(), hl_text_release}; }

// Makes a call whose last parameter is `out`, a T, and makes an Out of that.
template <class T, class Out = T, class F, class... Args>
Result<Out> get(F call, Args... args) {
    T value{};
    if constexpr (is_sized<T>) value.size = sizeof value;
    const hl_status status = call(args..., &value);
    if (status != HL_OK) return fail<Out>(status);
    if constexpr (std::is_same_v<Out, WithText<T>>) {
        return Out(value, keep_text());
    } else {
        return Out(value);
    }
}

template <class T, class F, class... Args>
Result<WithText<T>> get_with_text(F call, Args... args) {
    return get<T, WithText<T>>(call, args...);
}

// For what is asked too often to return a Result. Without exceptions, a failure gives `otherwise`.
template <class T, class F, class... Args>
T get_or([[maybe_unused]] T otherwise, F call, Args... args) {
#ifdef HITCHLESS_NO_EXCEPTIONS
    return get<T>(call, args...).value_or(otherwise);
#else
    return get<T>(call, args...);
#endif
}

template <class F>
void destroy(void* function) noexcept {
    delete static_cast<F*>(function);
}

#ifdef HITCHLESS_NO_EXCEPTIONS

template <class F, class... Args>
uint32_t run(void* function, Args... args) noexcept {
    return guard([&] { return (*static_cast<F*>(function))(args...); });
}

template <class F, class... Args>
Result<void> running(F call, Args... args) {
    return check(call(args...));
}

#else

// Carries an exception around the library's frames, which must not be unwound. It points into the innermost
// `running`, since MinGW mishandles a thread's variables that have destructors.
inline thread_local std::exception_ptr* thrown = nullptr;

template <class F, class... Args>
uint32_t run(void* function, Args... args) noexcept {
    return guard([&] {
        try {
            (*static_cast<F*>(function))(args...);
        } catch (...) {
            if (thrown && !*thrown) *thrown = std::current_exception();
            throw;
        }
    });
}

// Makes a call that may run the game's functions. One that is further up the stack keeps its own exception.
template <class F, class... Args>
void running(F call, Args... args) {
    std::exception_ptr own;
    std::exception_ptr* const outer = std::exchange(thrown, &own);
    const hl_status status = call(args...);
    thrown = outer;
    if (own) std::rethrow_exception(own);
    check(status);
}

#endif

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

// Music on its way from a worker to an audio thread.
class MusicStream {
public:
    // Takes a stream over.
    explicit MusicStream(hl_music_stream* stream = nullptr) noexcept : stream_(stream, hl_music_close) {}
    // For the C calls. It stays this object's.
    hl_music_stream* handle() const noexcept { return stream_.get(); }
    explicit operator bool() const noexcept { return stream_ != nullptr; }

    size_t read(float* samples, size_t frames) const noexcept {
        return hl_music_read(handle(), samples, frames);
    }
    Result<void> seek(uint64_t frame) const { return check(hl_music_seek(handle(), frame)); }
    Result<void> set_loop(uint64_t start = 0, uint64_t end = UINT64_MAX) const {
        return check(hl_music_set_loop(handle(), start, end));
    }
    Result<void> stop() const { return check(hl_music_stop(handle())); }
    Result<WithText<hl_music_state>> state() const {
        return detail::get_with_text<hl_music_state>(hl_music_get_state, handle());
    }

private:
    std::unique_ptr<hl_music_stream, void (*)(hl_music_stream*)> stream_;
};

// A counted reference to an asset. When the last goes, its load is cancelled or it is cached.
class Asset : public detail::Owned<hl_asset> {
public:
    using Owned::Owned;
    // A reference of its own to an asset that is only lent, as an entity's is.
    static Asset share(hl_asset lent) {
        return Asset(lent.id != 0 ? detail::get_or(hl_asset{}, hl_asset_clone, lent) : lent);
    }
    Asset() = default;
    Asset(const Asset& other) : Asset(share(other.handle_)) {}
    Asset(Asset&&) noexcept = default;
    Asset& operator=(const Asset& other) { return *this = Asset(other); }
    Asset& operator=(Asset&&) noexcept = default;

    Result<WithText<hl_asset_info>> info() const {
        return detail::get_with_text<hl_asset_info>(hl_asset_get_info, handle_);
    }
    // Without exceptions, a handle that is stale counts as failed.
    hl_state state() const {
        return hl_state(detail::get_or<uint32_t>(HL_STATE_FAILED, hl_asset_get_state, handle_));
    }
    bool is_ready() const { return state() == HL_STATE_READY; }
    bool is_done() const {
        const hl_state now = state();
        return now == HL_STATE_READY || now == HL_STATE_FAILED;
    }
    Result<void> wait() const { return check(hl_asset_wait(handle_)); }
    Result<void> raise_priority(int16_t priority) const {
        return check(hl_asset_raise_priority(handle_, priority));
    }
    Result<void> set_priority(int16_t priority) const {
        return check(hl_asset_set_priority(handle_, priority));
    }
    Result<void> set_want(const hl_want& want) const { return check(hl_asset_set_want(handle_, &want)); }
    Result<hl_detail> detail() const { return detail::get<hl_detail>(hl_asset_get_detail, handle_); }
    Result<uint32_t> dependency_count() const {
        return detail::get<uint32_t>(hl_asset_get_dependency_count, handle_);
    }
    Result<Asset> dependency(uint32_t index) const {
        return detail::get<hl_asset, Asset>(hl_asset_get_dependency, handle_, index);
    }

    // Has a pump call `done` with an hl_status. What it throws leaves that pump when the pump is over.
    template <class F>
    Result<void> on_done(F done) const {
        auto call = [](void* user, hl_status status) { detail::run<F>(user, status); };
        return check(hl_asset_on_done(handle_, call, new F(std::move(done)), detail::destroy<F>));
    }

    Result<hl_texture> texture() const { return detail::get<hl_texture>(hl_asset_get_texture, handle_); }
    Result<hl_sound> sound() const { return detail::get<hl_sound>(hl_asset_get_sound, handle_); }
    Result<hl_music> music() const { return detail::get<hl_music>(hl_asset_get_music, handle_); }
    [[nodiscard]] Result<MusicStream> open_music() const {
        return detail::get<hl_music_stream*, MusicStream>(hl_music_open, handle_);
    }
    Result<hl_shader> shader() const { return detail::get<hl_shader>(hl_asset_get_shader, handle_); }
    Result<hl_bytes> bytes() const { return detail::get<hl_bytes>(hl_asset_get_bytes, handle_); }
    Result<hl_download_info> download() const {
        return detail::get<hl_download_info>(hl_asset_get_download, handle_);
    }
    Result<hl_model> model() const { return detail::get<hl_model>(hl_asset_get_model, handle_); }
    Result<hl_model_scene> model_scene(uint32_t index) const {
        return detail::get<hl_model_scene>(hl_asset_get_model_scene, handle_, index);
    }
    Result<hl_node> node(uint32_t index) const {
        return detail::get<hl_node>(hl_asset_get_node, handle_, index);
    }
    Result<hl_values> instance_attribute(uint32_t node, uint32_t index) const {
        return detail::get<hl_values>(hl_asset_get_instance_attribute, handle_, node, index);
    }
    Result<hl_mesh> mesh(uint32_t index) const {
        return detail::get<hl_mesh>(hl_asset_get_mesh, handle_, index);
    }
    Result<hl_primitive> primitive(uint32_t mesh = 0, uint32_t index = 0) const {
        return detail::get<hl_primitive>(hl_asset_get_primitive, handle_, mesh, index);
    }
    Result<hl_values> attribute(uint32_t mesh, uint32_t primitive, uint32_t index) const {
        return detail::get<hl_values>(hl_asset_get_attribute, handle_, mesh, primitive, index);
    }
    Result<hl_morph_target> morph_target(uint32_t mesh, uint32_t primitive, uint32_t target) const {
        return detail::get<hl_morph_target>(hl_asset_get_morph_target, handle_, mesh, primitive, target);
    }
    Result<hl_values> morph_attribute(uint32_t mesh, uint32_t primitive, uint32_t target,
                                      uint32_t index) const {
        return detail::get<hl_values>(hl_asset_get_morph_attribute, handle_, mesh, primitive, target, index);
    }
    Result<const char*> variant_name(uint32_t index) const {
        return detail::get<const char*>(hl_asset_get_variant_name, handle_, index);
    }
    Result<int32_t> variant_material(uint32_t mesh, uint32_t primitive, uint32_t variant) const {
        return detail::get<int32_t>(hl_asset_get_variant_material, handle_, mesh, primitive, variant);
    }
    Result<hl_material> material(uint32_t index = 0) const {
        return detail::get<hl_material>(hl_asset_get_material, handle_, index);
    }
    Result<hl_texture_slot> texture_slot(uint32_t material, uint32_t slot) const {
        return detail::get<hl_texture_slot>(hl_asset_get_texture_slot, handle_, material, slot);
    }
    Result<Asset> material_texture(uint32_t material, uint32_t slot) const {
        return detail::get<hl_asset, Asset>(hl_asset_get_material_texture, handle_, material, slot);
    }
    Result<hl_image> image(uint32_t index) const {
        return detail::get<hl_image>(hl_asset_get_image, handle_, index);
    }
    Result<Asset> image_texture(uint32_t index) const {
        return detail::get<hl_asset, Asset>(hl_asset_get_image_texture, handle_, index);
    }
    Result<hl_skin> skin(uint32_t index) const {
        return detail::get<hl_skin>(hl_asset_get_skin, handle_, index);
    }
    Result<hl_animation> animation(uint32_t index) const {
        return detail::get<hl_animation>(hl_asset_get_animation, handle_, index);
    }
    Result<hl_channel> channel(uint32_t animation, uint32_t index) const {
        return detail::get<hl_channel>(hl_asset_get_channel, handle_, animation, index);
    }
    Result<hl_camera> camera(uint32_t index) const {
        return detail::get<hl_camera>(hl_asset_get_camera, handle_, index);
    }
    Result<hl_light> light(uint32_t index) const {
        return detail::get<hl_light>(hl_asset_get_light, handle_, index);
    }
    Result<hl_terrain> terrain() const { return detail::get<hl_terrain>(hl_asset_get_terrain, handle_); }
    Result<float> height_at(float x, float z) const {
        return detail::get<float>(hl_asset_get_height_at, handle_, x, z);
    }
    Result<void*> custom() const { return detail::get<void*>(hl_asset_get_custom, handle_); }
};

// Several loads under one progress.
class Batch : public detail::Owned<hl_batch> {
public:
    using Owned::Owned;
    Result<WithText<hl_batch_info>> info() const {
        return detail::get_with_text<hl_batch_info>(hl_batch_get_info, handle_);
    }
    Result<void> wait() const { return check(hl_batch_wait(handle_)); }
    Result<void> set_priority(int16_t priority) const {
        return check(hl_batch_set_priority(handle_, priority));
    }
    Result<void> set_want(const hl_want& want) const { return check(hl_batch_set_want(handle_, &want)); }
    Result<void> add_build(uint64_t id) const { return check(hl_batch_add_build(handle_, id)); }
};

// A scene on its way in. It goes on if this is destroyed.
class SceneLoad : public detail::Owned<hl_scene_load> {
public:
    using Owned::Owned;
    Result<WithText<hl_scene_load_info>> info() const {
        return detail::get_with_text<hl_scene_load_info>(hl_scene_load_get_info, handle_);
    }
    bool is_done() const {
        auto stale = make<hl_scene_load_info>();
        stale.stage = HL_STAGE_FAILED;
        const uint32_t stage = detail::get_or(stale, hl_scene_load_get_info, handle_).stage;
        return stage == HL_STAGE_DONE || stage == HL_STAGE_FAILED || stage == HL_STAGE_CANCELLED;
    }
    Result<void> activate() const { return check(hl_scene_load_activate(handle_)); }
    Result<void> cancel() const { return check(hl_scene_load_cancel(handle_)); }
};

// A scene that is built in code, until it is registered.
using BuiltScene = detail::Owned<hl_built_scene>;

// The result of a task, which runs on if this is destroyed.
template <class T>
class Future {
public:
    bool is_done() const { return detail::get_or(true, hl_task_is_done, task_.handle()); }
    Result<void> cancel() const { return check(hl_task_cancel(task_.handle())); }
    Result<void> set_priority(int16_t priority) const {
        return check(hl_task_set_priority(task_.handle(), priority));
    }
    // Blocks as hl_task_wait does. Returns what the task returned, or throws what it threw. Once.
    Result<T> get() {
        const hl_status status = hl_task_wait(task_.handle());
        if (status != HL_OK) return detail::fail<T>(status);
#ifdef HITCHLESS_NO_EXCEPTIONS
        if (!result_.valid()) return Error(HL_ERROR_BAD_HANDLE, "the task's result has been taken");
        if constexpr (std::is_void_v<T>) {
            result_.get();
            return {};
        } else {
            return result_.get();
        }
#else
        if (!result_.valid()) throw std::future_error(std::future_errc::no_state);
        return result_.get();
#endif
    }

private:
    friend class Streamer;
    Future(hl_task task, std::future<T> result) : task_(task), result_(std::move(result)) {}
    detail::Owned<hl_task> task_;
    std::future<T> result_;
};

// Inside a task: lets more urgent work run, and fails once the task is cancelled.
inline Result<void> checkpoint() { return check(hl_task_checkpoint()); }

// Loads, threads, progress and scenes. The thread that makes it is its engine thread.
class Streamer {
public:
    explicit Streamer(const hl_streamer_options& options) { create(options); }
    // Over one folder, zip archive or URL.
    explicit Streamer(const std::string& root, hl_streamer_options options = make<hl_streamer_options>()) {
        const char* text = root.c_str();
        options.roots = &text;
        options.root_count = 1;
        create(options);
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
#ifdef HITCHLESS_NO_EXCEPTIONS
    // How making it went. If that has failed, so does every call.
    const Result<void>& created() const noexcept { return created_; }
#endif

    // Throws what a posted function throws. The rest stay queued.
    Result<void> pump() const { return detail::running(hl_pump, handle_); }
    Result<WithText<hl_stats>> stats() const {
        return detail::get_with_text<hl_stats>(hl_get_stats, handle_);
    }
    Result<WithText<hl_event>> event(uint32_t index) const {
        return detail::get_with_text<hl_event>(hl_get_event, handle_, index);
    }
    Result<void> set_budget(double milliseconds) const { return check(hl_set_budget(handle_, milliseconds)); }
    Result<void> set_workers(uint16_t count) const { return check(hl_set_workers(handle_, count)); }
    Result<void> set_async_loading(bool on) const { return check(hl_set_async_loading(handle_, on)); }
    Result<void> set_cache_limit(uint64_t bytes) const { return check(hl_set_cache_limit(handle_, bytes)); }
    Result<void> clear_cache() const { return check(hl_clear_cache(handle_)); }

    Result<void> start_streaming() const { return check(hl_start_streaming(handle_)); }
    Result<void> set_gpu_budget(uint64_t bytes) const { return check(hl_set_gpu_budget(handle_, bytes)); }
    Result<hl_gpu_memory> gpu_memory() const {
        return detail::get<hl_gpu_memory>(hl_get_gpu_memory, handle_);
    }
    Result<std::vector<WithText<hl_gpu_holder>>> gpu_holders(size_t most) const {
        using Holders = std::vector<WithText<hl_gpu_holder>>;
        std::vector<hl_gpu_holder> lent(most, make<hl_gpu_holder>());
        const hl_status status = hl_get_gpu_holders(handle_, lent.data(), lent.size(), &most);
        if (status != HL_OK) return detail::fail<Holders>(status);
        const auto text = detail::keep_text();
        Holders holders;
        holders.reserve(most);
        for (size_t at = 0; at < most; at++) holders.emplace_back(lent[at], text);
        return holders;
    }
    Result<void> note_camera_cut() const { return check(hl_note_camera_cut(handle_)); }
    Result<void> note_device_lost() const { return check(hl_note_device_lost(handle_)); }
    Result<void> replace_uploader(const hl_uploader& uploader) const {
        return check(hl_replace_uploader(handle_, &uploader));
    }

    [[nodiscard]] Result<Asset> load(const std::string& path,
                                     const hl_asset_options& options = make<hl_asset_options>()) const {
        return detail::get<hl_asset, Asset>(hl_load, handle_, path.c_str(), &options);
    }
    [[nodiscard]] Result<Batch> preload(const std::vector<std::string>& paths,
                                        const hl_asset_options& options = make<hl_asset_options>()) const {
        return detail::get<hl_batch, Batch>(hl_preload, handle_, texts(paths).data(), paths.size(), &options);
    }
    [[nodiscard]] Result<Asset> download_size(const std::vector<std::string>& paths) const {
        return detail::get<hl_asset, Asset>(hl_download_size, handle_, texts(paths).data(), paths.size());
    }
    [[nodiscard]] Result<Asset> download(const std::vector<std::string>& paths) const {
        return detail::get<hl_asset, Asset>(hl_download, handle_, texts(paths).data(), paths.size());
    }
    Result<void> reload(const std::string& path) const { return check(hl_reload(handle_, path.c_str())); }
    Result<void> check_watch() const { return check(hl_check_watch(handle_)); }

    Result<void> bind_to_current_thread() const { return check(hl_bind_to_current_thread(handle_)); }
    Result<bool> is_on_engine_thread() const { return detail::get<bool>(hl_is_on_engine_thread, handle_); }
    // What `function` throws reaches whoever runs it: the caller of post, drain or pump. An empty one is
    // ignored.
    template <class F>
    Result<void> post(F function) const {
        return send(hl_post, std::move(function));
    }
    template <class F>
    Result<void> defer(F function) const {
        return send(hl_defer, std::move(function));
    }
    Result<void> drain() const { return detail::running(hl_drain, handle_); }

    // Has a worker call `function`.
    template <class F>
    Result<Future<std::invoke_result_t<F&>>> enqueue(F function, int16_t priority = 0) const {
        using Value = std::invoke_result_t<F&>;
        using Task = std::packaged_task<Value()>;
        Task task(std::move(function));
        auto result = task.get_future();
        hl_task spawned{};
        const hl_status status = hl_task_spawn(handle_, priority, detail::run<Task>,
                                               new Task(std::move(task)), detail::destroy<Task>, &spawned);
        if (status != HL_OK) return detail::fail<Future<Value>>(status);
        return Future<Value>(spawned, std::move(result));
    }
    Result<size_t> queue_size() const { return detail::get<size_t>(hl_pool_get_queue_size, handle_); }
    Result<void> shut_down_pool(bool cancel = false) const {
        return check(hl_pool_shut_down(handle_, cancel));
    }
    Result<void> start_pool(uint16_t workers) const { return check(hl_pool_start(handle_, workers)); }
    Result<bool> is_async_thread() const { return detail::get<bool>(hl_is_async_thread, handle_); }
    Result<void> flush() const { return check(hl_flush(handle_)); }

    Result<void> start_build(uint64_t id, hl_build_kind kind, const std::string& name) const {
        return check(hl_start_build(handle_, id, kind, name.c_str()));
    }
    Result<void> update_progress(uint64_t id, double progress) const {
        return check(hl_update_progress(handle_, id, progress));
    }
    Result<void> complete_build(uint64_t id) const { return check(hl_complete_build(handle_, id)); }
    Result<void> fail_build(uint64_t id, const std::string& cause) const {
        return check(hl_fail_build(handle_, id, cause.c_str()));
    }
    Result<WithText<hl_overall_progress>> overall_progress() const {
        return detail::get_with_text<hl_overall_progress>(hl_get_overall_progress, handle_);
    }

    Result<void> register_scene(const std::string& name, const std::string& path) const {
        return check(hl_register_scene(handle_, name.c_str(), path.c_str()));
    }
    Result<BuiltScene> build_scene(const hl_scene_data& data) const {
        return detail::get<hl_built_scene, BuiltScene>(hl_build_scene, handle_, &data);
    }
    Result<void> register_scene(const std::string& name, const BuiltScene& scene) const {
        return check(hl_register_built_scene(handle_, name.c_str(), scene.handle()));
    }
    Result<void> set_scene_asset_options(const hl_asset_options& options) const {
        return check(hl_set_scene_asset_options(handle_, &options));
    }
    Result<SceneLoad> load_scene(const std::string& scene, const hl_scene_load_options& options) const {
        return detail::get<hl_scene_load, SceneLoad>(hl_load_scene, handle_, scene.c_str(), &options);
    }
    Result<SceneLoad> load_scene(const std::string& scene, hl_scene_mode mode = HL_SCENE_COVERED) const {
        auto options = make<hl_scene_load_options>();
        options.mode = mode;
        return load_scene(scene, options);
    }
    Result<void> set_scene_priority(uint64_t group, int16_t priority) const {
        return check(hl_set_scene_priority(handle_, group, priority));
    }
    Result<void> set_persistent(uint64_t group, bool persistent) const {
        return check(hl_set_persistent(handle_, group, persistent));
    }
    Result<void> unload(uint64_t group) const { return check(hl_unload(handle_, group)); }
    Result<WithText<hl_scene_state>> scene_state() const {
        return detail::get_with_text<hl_scene_state>(hl_get_scene_state, handle_);
    }
    // An empty name is none.
    Result<void> set_loading_scene(const std::string& scene, double delay = 0, double budget_ms = 0) const {
        return check(
            hl_set_loading_scene(handle_, scene.empty() ? nullptr : scene.c_str(), delay, budget_ms));
    }
    Result<void> hold_loading() const { return check(hl_hold_loading(handle_)); }
    Result<void> release_loading() const { return check(hl_release_loading(handle_)); }
    Result<bool> is_covered(uint64_t group) const { return detail::get<bool>(hl_is_covered, handle_, group); }
    Result<void> preload_scene(const std::string& scene) const {
        return check(hl_preload_scene(handle_, scene.c_str()));
    }
    Result<double> preload_progress(const std::string& scene) const {
        return detail::get<double>(hl_get_preload_progress, handle_, scene.c_str());
    }
    Result<void> cancel_preload(const std::string& scene) const {
        return check(hl_cancel_preload(handle_, scene.c_str()));
    }
    Result<SceneLoad> begin_scene_loader(uint64_t group, uint32_t index, bool activate) const {
        return detail::get<hl_scene_load, SceneLoad>(hl_scene_loader_begin, handle_, group, index, activate);
    }
    Result<hl_zone> add_zone(const hl_zone_options& options) const {
        return detail::get<hl_zone>(hl_add_zone, handle_, &options);
    }
    Result<void> remove_zone(hl_zone zone) const { return check(hl_remove_zone(handle_, zone)); }
    Result<void> move_zone(hl_zone zone, const hl_transform& to) const {
        return check(hl_move_zone(handle_, zone, &to));
    }
    Result<void> move_entity(uint64_t group, uint32_t index, const float* world) const {
        return check(hl_move_entity(handle_, group, index, world));
    }
    Result<void> move_origin(double x, double y, double z) const {
        return check(hl_move_origin(handle_, x, y, z));
    }
    Result<void> set_screen(float height, float field_of_view) const {
        return check(hl_set_screen(handle_, height, field_of_view));
    }
    Result<void> set_wait_for_detail(bool wait) const { return check(hl_set_wait_for_detail(handle_, wait)); }
    Result<hl_zone_progress> zone_progress(float x, float y, float z) const {
        return detail::get<hl_zone_progress>(hl_get_zone_progress, handle_, x, y, z);
    }
    // Each is empty while no viewer has brought the zone in.
    Result<SceneLoad> zone_load(hl_zone zone) const {
        return detail::get<hl_scene_load, SceneLoad>(hl_get_zone_load, handle_, zone);
    }
    Result<SceneLoad> zone_load(uint64_t group, uint32_t index) const {
        return detail::get<hl_scene_load, SceneLoad>(hl_get_entity_zone_load, handle_, group, index);
    }
    Result<void> set_look_ahead(double seconds) const { return check(hl_set_look_ahead(handle_, seconds)); }
    Result<void> set_wait_for_zones(bool wait) const { return check(hl_set_wait_for_zones(handle_, wait)); }
    Result<void> set_viewers(const std::vector<hl_viewer>& viewers) const {
        return check(hl_set_viewers(handle_, viewers.data(), viewers.size()));
    }

    Result<void> open_lua(lua_State* state) const { return check(hl_lua_open(handle_, state)); }
    // Returns the errors of the scripts, one a line.
    Result<std::string> update_lua(lua_State* state) const {
        const char* errors = nullptr;
        const hl_status status = hl_lua_update(handle_, state, &errors);
        if (status != HL_OK) return detail::fail<std::string>(status);
        return std::string(errors ? errors : "");
    }

private:
    void create(const hl_streamer_options& options) {
#ifdef HITCHLESS_NO_EXCEPTIONS
        created_ = check(hl_streamer_create(&options, &handle_));
#else
        check(hl_streamer_create(&options, &handle_));
#endif
    }

    static std::vector<const char*> texts(const std::vector<std::string>& paths) {
        std::vector<const char*> all;
        all.reserve(paths.size());
        for (const auto& path : paths) all.push_back(path.c_str());
        return all;
    }

    template <class Call, class F>
    Result<void> send(Call call, F function) const {
        // A std::function or a pointer, but not a lambda, which may convert to a pointer.
        if constexpr (std::is_assignable_v<F&, std::nullptr_t>) {
            if (!function) return check(HL_OK);
        }
        return detail::running(call, handle_, detail::run<F>, new F(std::move(function)), detail::destroy<F>);
    }

    hl_streamer handle_{};
#ifdef HITCHLESS_NO_EXCEPTIONS
    Result<void> created_;
#endif
};

// While it lives, its thread can load and make assets at once. Their uploads are recorded, and go to the
// pumps when the outermost scope ends.
class AsyncThreadScope {
public:
    explicit AsyncThreadScope(const Streamer& streamer)
        : handle_(detail::get_or(hl_scope{}, hl_scope_begin, streamer.handle())) {}
    AsyncThreadScope(const AsyncThreadScope&) = delete;
    AsyncThreadScope& operator=(const AsyncThreadScope&) = delete;
    ~AsyncThreadScope() { hl_scope_end(handle_); }
    hl_scope handle() const noexcept { return handle_; }

    Result<void> commit() const { return check(hl_scope_commit(handle_)); }
    [[nodiscard]] Result<Asset> load(const std::string& path,
                                     const hl_asset_options& options = make<hl_asset_options>()) const {
        return detail::get<hl_asset, Asset>(hl_scope_load, handle_, path.c_str(), &options);
    }
    [[nodiscard]] Result<Asset> create_picture(const std::string& name, uint32_t width, uint32_t height,
                                               const uint8_t* pixels) const {
        return detail::get<hl_asset, Asset>(hl_scope_create_picture, handle_, name.c_str(), width, height,
                                            pixels);
    }
    [[nodiscard]] Result<Asset> create_texture(const std::string& name, const hl_texture& texture) const {
        return detail::get<hl_asset, Asset>(hl_scope_create_texture, handle_, name.c_str(), &texture);
    }
    [[nodiscard]] Result<Asset> create_mesh(const std::string& name, const hl_mesh_data& data) const {
        return detail::get<hl_asset, Asset>(hl_scope_create_mesh, handle_, name.c_str(), &data);
    }

private:
    hl_scope handle_;
};

#ifdef HITCHLESS_NO_EXCEPTIONS
}  // namespace no_exceptions
#endif
}  // namespace hitchless

#pragma pop_macro("check")

#endif
