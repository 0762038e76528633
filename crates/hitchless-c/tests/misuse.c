// From C: every misuse is a named error.

#include <hitchless.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static int failures, destroyed, ran;
static hl_streamer streamer;
static hl_scope scope;

static void expect(bool holds, int line) {
    if (!holds) fprintf(stderr, "line %d has failed; the last error is: %s\n", line, hl_last_error());
    failures += !holds;
}
#define EXPECT(holds) expect(holds, __LINE__)

static void destroy(void* user) { destroyed += user == NULL; }
static uint32_t count(void* user) { return ran += user == NULL, HL_OK; }
static uint32_t fail(void* text) { return hl_fail(HL_ERROR_IO, text); }

static uint32_t reenter(void* user) {
    EXPECT(hl_pump(streamer) == HL_ERROR_WRONG_THREAD &&
           hl_streamer_destroy(streamer) == HL_ERROR_WRONG_THREAD);
    return count(user);
}

static void* elsewhere(void* user) {
    EXPECT(hl_pump(streamer) == HL_ERROR_WRONG_THREAD && hl_drain(streamer) == HL_ERROR_WRONG_THREAD);
    EXPECT(hl_load_scene(streamer, "a.scene.json", NULL, NULL) == HL_ERROR_WRONG_THREAD);
    EXPECT(hl_scope_end(scope) == HL_ERROR_WRONG_THREAD &&
           hl_streamer_destroy(streamer) == HL_ERROR_WRONG_THREAD);
    return user;
}

static void handles(void) {
    hl_asset asset, other;
    hl_asset_info info = {.size = sizeof info};
    EXPECT(hl_pump((hl_streamer){0}) == HL_ERROR_BAD_HANDLE && hl_release(0) == HL_ERROR_BAD_HANDLE);
    EXPECT(hl_load(streamer, "gone.png", NULL, &asset) == HL_OK);
    EXPECT(hl_asset_wait(asset) == HL_ERROR_NOT_FOUND && strstr(hl_last_error(), "gone.png"));
    EXPECT(hl_batch_wait((hl_batch){asset.id}) == HL_ERROR_BAD_HANDLE &&
           hl_release(streamer.id) == HL_ERROR_BAD_HANDLE);
    EXPECT(hl_release(asset.id) == HL_OK);
    EXPECT(hl_load(streamer, "gone.png", NULL, &other) == HL_OK && other.id != asset.id);
    EXPECT(hl_release(asset.id) == HL_ERROR_BAD_HANDLE &&
           hl_asset_get_info(asset, &info) == HL_ERROR_BAD_HANDLE);
}

static void arguments(void) {
    hl_asset asset;
    hl_asset_options unset = {0}, newer = {.size = sizeof newer + 8};
    hl_stats older = {.size = offsetof(hl_stats, overruns), .overruns = 77};
    EXPECT(hl_load(streamer, NULL, NULL, &asset) == HL_ERROR_BAD_ARGUMENT &&
           strstr(hl_last_error(), "`path`"));
    EXPECT(hl_load(streamer, "\xff", NULL, &asset) == HL_ERROR_BAD_ARGUMENT);
    EXPECT(hl_load(streamer, "a.png", NULL, NULL) == HL_ERROR_BAD_ARGUMENT);
    EXPECT(hl_load(streamer, "a.png", &unset, &asset) == HL_ERROR_BAD_ARGUMENT);
    EXPECT(hl_load(streamer, "a.png", &newer, &asset) == HL_ERROR_BAD_ARGUMENT);
    EXPECT(hl_set_budget(streamer, -1) == HL_ERROR_BAD_ARGUMENT &&
           hl_start_build(streamer, 1, 99, "") == HL_ERROR_BAD_ARGUMENT);
    EXPECT(hl_get_stats(streamer, &older) == HL_OK && older.overruns == 77);
}

static void posts(void) {
    char text[] = "no luck";
    EXPECT(hl_post(streamer, NULL, NULL, destroy) == HL_OK && destroyed == 1);
    EXPECT(hl_post((hl_streamer){0}, count, NULL, destroy) == HL_ERROR_BAD_HANDLE && destroyed == 2);
    hl_defer(streamer, fail, text, NULL);
    hl_defer(streamer, reenter, NULL, NULL);
    EXPECT(hl_drain(streamer) == HL_ERROR_POST && strstr(hl_last_error(), text) && ran == 0);
    EXPECT(hl_set_budget(streamer, 1e6) == HL_OK && hl_pump(streamer) == HL_OK && ran == 1);
    hl_defer(streamer, count, NULL, destroy);
}

int main(void) {
    pthread_t thread;
    hl_asset asset;
    EXPECT(hl_streamer_create(NULL, &streamer) == HL_OK && hl_scope_begin(streamer, &scope) == HL_OK);
    EXPECT(pthread_create(&thread, NULL, elsewhere, NULL) == 0 && pthread_join(thread, NULL) == 0);
    EXPECT(hl_scope_end(scope) == HL_OK);
    EXPECT(hl_scope_end(scope) == HL_ERROR_BAD_HANDLE);
    handles();
    arguments();
    posts();
    EXPECT(hl_load(streamer, "a.png", NULL, &asset) == HL_OK && hl_streamer_destroy(streamer) == HL_OK);
    EXPECT(destroyed == 3 && ran == 1 && hl_release(asset.id) == HL_ERROR_BAD_HANDLE);
    EXPECT(hl_streamer_destroy(streamer) == HL_ERROR_BAD_HANDLE);
    return failures != 0;
}
