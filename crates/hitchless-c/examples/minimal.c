// Loads one file while frames go by: minimal FOLDER PATH

#include <hitchless.h>
#include <stdio.h>

int main(int count, char** arguments) {
    if (count != 3) return fputs("usage: minimal FOLDER PATH\n", stderr), 2;
    const char* root = arguments[1];
    hl_streamer_options options = {.size = sizeof options, .roots = &root, .root_count = 1};
    hl_asset_info info = {.size = sizeof info};
    hl_streamer streamer = {0};
    hl_asset asset = {0};

    hl_status status = hl_streamer_create(&options, &streamer);
    if (status == HL_OK) status = hl_load(streamer, arguments[2], NULL, &asset);
    while (status == HL_OK && info.state != HL_STATE_READY && info.state != HL_STATE_FAILED) {
        status = hl_pump(streamer);  // A game does this once a frame, and draws info.progress.
        if (status == HL_OK) status = hl_asset_get_info(asset, &info);
    }
    if (info.state == HL_STATE_READY) {
        printf("%s is ready\n", info.path);
    } else {
        fprintf(stderr, "%s\n", status == HL_OK ? info.error : hl_last_error());
    }
    hl_streamer_destroy(streamer);
    return info.state != HL_STATE_READY;
}
