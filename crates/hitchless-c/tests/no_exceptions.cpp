// Built with -fno-exceptions -fno-rtti, after macros that Unreal, Windows, X11 and Qt define.

#include <cstdio>
#include <cstdlib>
#include <cstring>

#define check(holds) ((holds) ? void() : (std::printf("line %d has failed\n", __LINE__), std::exit(1)))
#define verify(holds) check(holds)
#define ensure(holds) (holds)
#define near
#define far
#define Status int
#define None 0L
#define slots
#define emit

#include <hitchless.hpp>

static_assert(HL_VERSION == HL_VERSION_MAJOR * 1000000 + HL_VERSION_MINOR * 1000 + HL_VERSION_PATCH);
#if HL_VERSION < 1000
#error "the preprocessor cannot compare the version"
#endif

using hitchless::Result;

void making_a_streamer_can_fail() {
    auto options = hitchless::make<hl_streamer_options>();
    options.index_bytes = 3;
    const hitchless::Streamer streamer(".", options);
    check(streamer.created().status() == HL_ERROR_BAD_ARGUMENT);
    check(streamer.pump().status() == HL_ERROR_BAD_HANDLE && !streamer.load("a.png").ok());
    check(std::strcmp(streamer.created().message(), "`index_bytes` is not 0, 2 or 4") == 0);
}

void loads_give_values_and_errors(const hitchless::Streamer& streamer) {
    const hitchless::Asset model = *streamer.load("crane.glb");
    const hitchless::Asset gone = streamer.load("gone.glb").value_or({});
    check(model.wait().ok() && model.is_ready() && std::strcmp(model.node(0)->name, "arm") == 0);
    const Result<void> failure = gone.wait();
    const Result<hl_node> node = model.node(99);
    check(node.status() == HL_ERROR_BAD_ARGUMENT && std::strstr(node.message(), "99"));
    check(failure.status() == HL_ERROR_NOT_FOUND && std::strstr(failure.message(), "gone.glb"));
    check(gone.is_done() && !gone.is_ready() && hitchless::Asset().is_done());
    check(streamer.gpu_holders(2).ok() && (hitchless::check)(hl_release(0)).status() == HL_ERROR_BAD_HANDLE);
}

void functions_fail_by_their_result(const hitchless::Streamer& streamer) {
    auto number = streamer.enqueue([] { return 42; });
    check(*number->get() == 42 && number->is_done() && !number->get().ok());
    check(streamer.enqueue([] {})->get().ok());
    int ran = 0;
    streamer.defer([]() -> Result<void> { return hitchless::Error(HL_ERROR_IO, "no luck"); });
    streamer.defer([&] { ran++; });
    const Result<void> drained = streamer.drain();
    check(drained.status() == HL_ERROR_POST && std::strstr(drained.message(), "no luck") && ran == 0);
    check(streamer.drain().ok() && ran == 1);
}

int main() {
    const hitchless::Streamer streamer(STORED "/pack-1");
    check(streamer.created().ok() && hl_version() == HL_VERSION);
    making_a_streamer_can_fail();
    loads_give_values_and_errors(streamer);
    functions_fail_by_their_result(streamer);
    int state = 0;
    check(streamer.open_lua(reinterpret_cast<lua_State*>(&state)).status() == HL_ERROR_UNSUPPORTED);
}
