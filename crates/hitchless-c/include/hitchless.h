// Hitchless: loads a game's assets while the game keeps its frame rate.
// This file is generated: run `UPDATE_HEADER=1 cargo test -p hitchless-c` after a change to the source.
//
// Errors    Every call returns an hl_status, and hl_last_error() words the last failure of the thread.
//           A null pointer, a stale handle or a call on the wrong thread is such a failure.
// Handles   No id is used twice, and 0 is none. What a call creates is yours until hl_release(), or
//           until its streamer is destroyed.
// Structs   Clear one and set its `size` to its sizeof. Zero is every field's default.
//           Later versions add fields and enum values at the end only.
// Pointers  What you pass is only read during the call. What you get from an asset lasts while any
//           handle holds that asset: its text always, and its arrays until it is loaded again, by a
//           reload or for a new uploader. Textures and primitives also change with HL_EVENT_SWAPPED.
// Text      It is UTF-8. Text that is no asset's lasts until the thread's next call that gives some; in
//           a callback's arguments, until the callback returns. See hl_text_keep.
// Threads   "Engine thread" is the one that created or last bound the streamer. Such calls are also
//           refused inside the callbacks of a pump, except where a callback says otherwise.
// Callbacks must not throw or longjmp. Those that return a number return HL_OK or hl_fail(...).
//           A `destroy` may be null; otherwise it is called exactly once, on any thread, even if the
//           call that it was passed to fails. It cannot make the engine thread's calls.

#ifndef HITCHLESS_H
#define HITCHLESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct lua_State;

// The version of this header.
#define HL_VERSION_MAJOR 0

#define HL_VERSION_MINOR 2

#define HL_VERSION_PATCH 0

// The three as one number that grows, for `#if`: 1.2.3 would be 1002003.
#define HL_VERSION (((HL_VERSION_MAJOR * 1000000) + (HL_VERSION_MINOR * 1000)) + HL_VERSION_PATCH)

// How a call or a load went.
enum hl_status
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  HL_OK,
  HL_ERROR_NOT_FOUND,
  HL_ERROR_BAD_PATH,
  HL_ERROR_IO,
  HL_ERROR_CUT_OFF,
  HL_ERROR_MALFORMED,
  HL_ERROR_UNSUPPORTED,
  HL_ERROR_TOO_LARGE,
  HL_ERROR_CYCLE,
  HL_ERROR_UPLOAD,
  HL_ERROR_PANICKED,
  HL_ERROR_CANCELLED,
  HL_ERROR_SHUT_DOWN,
  HL_ERROR_WRONG_THREAD,
  HL_ERROR_OTHER,
  // The handle is 0, released, or of another kind.
  HL_ERROR_BAD_HANDLE,
  // A pointer is null, a size is wrong, or a number is out of range.
  HL_ERROR_BAD_ARGUMENT,
  // The asset is not decoded yet.
  HL_ERROR_NOT_READY,
  // A posted function has failed. What was behind it is still queued.
  HL_ERROR_POST,
  // The graphics device is gone. An uploader's callback may return it too. See hl_replace_uploader.
  HL_ERROR_DEVICE_LOST,
  // It does not fit the GPU budget, or the driver has no memory left. An uploader's callback may
  // return it too, upon which a game that streams goes on with less.
  HL_ERROR_OUT_OF_GPU_MEMORY,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum hl_status hl_status;
#else
typedef uint32_t hl_status;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How far an asset has come.
enum hl_state
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  HL_STATE_QUEUED,
  HL_STATE_READING,
  HL_STATE_DECODING,
  HL_STATE_UPLOADING,
  HL_STATE_WAITING,
  HL_STATE_READY,
  HL_STATE_FAILED,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum hl_state hl_state;
#else
typedef uint32_t hl_state;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What an asset is.
enum hl_type
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  HL_TYPE_OTHER,
  HL_TYPE_TEXTURE,
  HL_TYPE_MODEL,
  HL_TYPE_MATERIAL,
  HL_TYPE_TERRAIN,
  HL_TYPE_MESH,
  HL_TYPE_SOUND,
  // Made by one of the engine's loaders.
  HL_TYPE_CUSTOM,
  // A sound that is decoded as it plays. Only `asset_type` in hl_asset_options gives it.
  HL_TYPE_MUSIC,
  // A valid WGSL module.
  HL_TYPE_SHADER,
  // Any file as it is. Only `asset_type` in hl_asset_options gives it.
  HL_TYPE_BYTES,
  // A scene or a prefab with all that it names, of which nothing is built.
  HL_TYPE_SCENE,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum hl_type hl_type;
#else
typedef uint32_t hl_type;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How texels are stored. Alpha is straight.
enum hl_texture_format
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  HL_FORMAT_RGBA8,
  HL_FORMAT_R8,
  HL_FORMAT_RG8,
  HL_FORMAT_R16_FLOAT,
  HL_FORMAT_RGBA16_FLOAT,
  HL_FORMAT_R32_FLOAT,
  HL_FORMAT_BC1,
  HL_FORMAT_BC2,
  HL_FORMAT_BC3,
  HL_FORMAT_BC4,
  HL_FORMAT_BC4_SIGNED,
  HL_FORMAT_BC5,
  HL_FORMAT_BC5_SIGNED,
  HL_FORMAT_BC6H,
  HL_FORMAT_BC6H_SIGNED,
  HL_FORMAT_BC7,
  HL_FORMAT_ETC2_RGB,
  HL_FORMAT_ETC2_RGB_A1,
  HL_FORMAT_ETC2_RGBA,
  HL_FORMAT_ASTC,
  // These four come to an uploader that has `etc2`.
  HL_FORMAT_EAC_R11,
  HL_FORMAT_EAC_R11_SIGNED,
  HL_FORMAT_EAC_RG11,
  HL_FORMAT_EAC_RG11_SIGNED,
  // Four 16-bit whole numbers, for an uploader that has `rgba16`.
  HL_FORMAT_RGBA16,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum hl_texture_format hl_texture_format;
#else
typedef uint32_t hl_texture_format;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a texture's layers are.
enum hl_texture_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  HL_TEXTURE_FLAT,
  HL_TEXTURE_ARRAY,
  // Six faces: +X, -X, +Y, -Y, +Z, -Z.
  HL_TEXTURE_CUBE,
  HL_TEXTURE_CUBE_ARRAY,
  // Slices in depth, whose number halves with each level.
  HL_TEXTURE_VOLUME,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum hl_texture_kind hl_texture_kind;
#else
typedef uint32_t hl_texture_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a value on each vertex means. All are floats, except that joints in a vertex buffer are 16-bit integers.
enum hl_attribute
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Three.
  HL_ATTRIBUTE_POSITION,
  // Three.
  HL_ATTRIBUTE_NORMAL,
  // Four.
  HL_ATTRIBUTE_TANGENT,
  // Two.
  HL_ATTRIBUTE_TEXCOORD_0,
  HL_ATTRIBUTE_TEXCOORD_1,
  // Four.
  HL_ATTRIBUTE_COLOR,
  // Four.
  HL_ATTRIBUTE_JOINTS,
  // Four.
  HL_ATTRIBUTE_WEIGHTS,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum hl_attribute hl_attribute;
#else
typedef uint32_t hl_attribute;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How vertices join up.
enum hl_topology
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  HL_TOPOLOGY_POINTS,
  HL_TOPOLOGY_LINES,
  HL_TOPOLOGY_LINE_STRIP,
  HL_TOPOLOGY_TRIANGLES,
  HL_TOPOLOGY_TRIANGLE_STRIP,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum hl_topology hl_topology;
#else
typedef uint32_t hl_topology;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A material's textures.
enum hl_slot
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  HL_SLOT_BASE_COLOR,
  HL_SLOT_METALLIC_ROUGHNESS,
  HL_SLOT_NORMAL,
  HL_SLOT_OCCLUSION,
  HL_SLOT_EMISSIVE,
  // The first of those that its extensions name. The others follow it.
  HL_SLOT_EXTENSIONS,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum hl_slot hl_slot;
#else
typedef uint32_t hl_slot;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a material's alpha means.
enum hl_alpha_mode
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  HL_ALPHA_OPAQUE,
  HL_ALPHA_MASK,
  HL_ALPHA_BLEND,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum hl_alpha_mode hl_alpha_mode;
#else
typedef uint32_t hl_alpha_mode;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How neighbouring texels combine.
enum hl_filter
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  HL_FILTER_NEAREST,
  HL_FILTER_LINEAR,
  // Between mip levels: only level 0 is used.
  HL_FILTER_NONE,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum hl_filter hl_filter;
#else
typedef uint32_t hl_filter;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What lies beyond a texture's edge.
enum hl_wrap
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  HL_WRAP_REPEAT,
  HL_WRAP_MIRROR,
  HL_WRAP_CLAMP,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum hl_wrap hl_wrap;
#else
typedef uint32_t hl_wrap;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a channel changes.
enum hl_property
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  HL_PROPERTY_POSITION,
  HL_PROPERTY_ROTATION,
  HL_PROPERTY_SCALE,
  // Those of the morph targets.
  HL_PROPERTY_WEIGHTS,
  // What its `pointer` names.
  HL_PROPERTY_POINTER,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum hl_property hl_property;
#else
typedef uint32_t hl_property;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What happens between keys.
enum hl_interpolation
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  HL_INTERPOLATION_STEP,
  // A rotation moves along the sphere.
  HL_INTERPOLATION_LINEAR,
  // A Hermite spline. Each key has an in-tangent, a value and an out-tangent.
  HL_INTERPOLATION_CUBIC_SPLINE,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum hl_interpolation hl_interpolation;
#else
typedef uint32_t hl_interpolation;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How a light spreads.
enum hl_light_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  HL_LIGHT_DIRECTIONAL,
  HL_LIGHT_POINT,
  HL_LIGHT_SPOT,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum hl_light_kind hl_light_kind;
#else
typedef uint32_t hl_light_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a load or a job of the game makes.
enum hl_build_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  HL_BUILD_OTHER,
  HL_BUILD_TEXTURE,
  HL_BUILD_MODEL,
  HL_BUILD_SOUND,
  HL_BUILD_SHADER,
  HL_BUILD_MATERIAL,
  HL_BUILD_SCENE,
  HL_BUILD_TERRAIN,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum hl_build_kind hl_build_kind;
#else
typedef uint32_t hl_build_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How far a scene load has come.
enum hl_stage
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  HL_STAGE_READING,
  HL_STAGE_LOADING,
  // Built, and held until it is activated.
  HL_STAGE_READY,
  HL_STAGE_DONE,
  HL_STAGE_FAILED,
  HL_STAGE_CANCELLED,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum hl_stage hl_stage;
#else
typedef uint32_t hl_stage;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a scene load does.
enum hl_scene_mode
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Changes scene, behind the loading screen if one is set. Of two changes the later wins.
  HL_SCENE_COVERED,
  // Changes scene without the loading screen.
  HL_SCENE_ASYNC,
  // Adds a group.
  HL_SCENE_ADDITIVE,
  // Changes scene before the call returns. It takes no other option.
  HL_SCENE_BLOCKING,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum hl_scene_mode hl_scene_mode;
#else
typedef uint32_t hl_scene_mode;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What happened to an asset.
enum hl_event_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  HL_EVENT_READY,
  HL_EVENT_CHANGED,
  HL_EVENT_FAILED,
  HL_EVENT_EVICTED,
  HL_EVENT_RELOADED,
  HL_EVENT_RELOAD_FAILED,
  // It has other GPU objects now: another level of detail, or those of a new device. Get them again.
  // The old ones are destroyed from this pump on.
  HL_EVENT_SWAPPED,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum hl_event_kind hl_event_kind;
#else
typedef uint32_t hl_event_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Music on its way from a worker to an audio thread. It holds about a second and a half of sound.
typedef struct hl_music_stream hl_music_stream;

// Text that is kept alive.
typedef struct hl_text hl_text;

// A streamer.
typedef struct hl_streamer {
  uint64_t id;
} hl_streamer;

// How a heightmap becomes a terrain.
typedef struct hl_terrain_options {
  uint32_t size;
  // Along X, the height of white, and along Z. All 0 for a metre between samples, and 100 m high.
  float extent[3];
  // The cells along a chunk's side, from 8 to 254. 0 for 64.
  uint32_t chunk_cells;
  // The samples in a row of a raw file. 0 if it is square.
  uint32_t columns;
  // Whether its outermost samples are those of the tiles around it, for edges without seams.
  bool has_apron;
  // Zero. It leaves no padding in which a later field could hide.
  uint8_t reserved[3];
} hl_terrain_options;

// How one asset is loaded.
typedef struct hl_asset_options {
  uint32_t size;
  // Higher is sooner, and dependencies inherit it. Preloaded scenes have -1000, loading screens 2000.
  int16_t priority;
  // Whether it fails if something that it names does.
  bool strict;
  // For a picture by itself: whether it is data, rather than sRGB colour.
  bool linear;
  bool no_mips;
  // A picture with a longer side is halved until it fits.
  uint32_t max_size;
  // Whether a PNG or TIFF of 16 bits keeps them, as HL_FORMAT_RGBA16 or HL_FORMAT_RGBA16_FLOAT.
  bool keep_16_bits;
  // Whether its textures and meshes are always whole, also in a game that streams.
  bool no_streaming;
  // For a picture by itself: whether its alpha is data or unused, so that mips do not weigh colour by it.
  bool alpha_is_data;
  // An hl_type. With HL_TYPE_OTHER, the file's extension decides.
  uint32_t asset_type;
  // For a terrain; may be null.
  const struct hl_terrain_options *terrain;
} hl_asset_options;

// A counted reference to an asset. Releasing the last one cancels its load, or caches it.
typedef struct hl_asset {
  uint64_t id;
} hl_asset;

// An asset, as it is now.
typedef struct hl_asset_info {
  uint32_t size;
  // An hl_state.
  uint32_t state;
  // An hl_type.
  uint32_t asset_type;
  // From 0 to 1, with its dependencies. It never falls, and is 1 only at the end.
  double progress;
  // The same for every handle of the asset.
  uint64_t asset_id;
  const char *path;
  // Why it has failed, or HL_OK.
  hl_status status;
  // That in words, or null.
  const char *error;
  // What it does without, one a line.
  const char *problems;
  // One a line.
  const char *warnings;
} hl_asset_info;

// Several loads under one progress.
typedef struct hl_batch {
  uint64_t id;
} hl_batch;

// A batch, as it is now.
typedef struct hl_batch_info {
  uint32_t size;
  double progress;
  bool is_done;
  size_t total;
  size_t loaded;
  size_t failed;
  // One a line.
  const char *failures;
} hl_batch_info;

// Scale, then rotation, then translation. Where you give one, a rotation or scale of all zeros is none.
typedef struct hl_transform {
  float position[3];
  // A quaternion, as x, y, z, w.
  float rotation[4];
  float scale[3];
} hl_transform;

// A SceneLoader component.
typedef struct hl_scene_loader_options {
  uint32_t size;
  // Whether the scene is added, rather than changed to.
  bool additive;
  // Whether an added scene sets sky, fog and ambient light.
  bool apply_environment;
  // Whether it loads only after hl_scene_loader_begin, rather than when its entity is revealed.
  bool hold_loading;
  // Whether it waits at HL_STAGE_READY.
  bool hold_activation;
  // A path, or a registered name.
  const char *scene;
} hl_scene_loader_options;

// A scene that is there while a viewer is near.
typedef struct hl_zone_options {
  uint32_t size;
  const char *scene;
  // The least and the greatest corner.
  float bounds[2][3];
  float load_distance;
  // 0 for a quarter more.
  float unload_distance;
  // A cheap scene that shows in its place from farther away, or null.
  const char *stand_in;
  // 0 for four times the load distance.
  float stand_in_distance;
  // Where its bounds and its scene are.
  struct hl_transform transform;
  // Zero. It leaves no padding in which a later field could hide.
  uint8_t reserved[4];
} hl_zone_options;

// An entity, with the keys of a scene file. Every pointer may be null, and paths start at the root.
typedef struct hl_entity_data {
  uint32_t size;
  // How many ancestors it has. Each entity comes right before its descendants.
  uint32_t depth;
  const char *name;
  // Relative to its parent.
  struct hl_transform transform;
  const char *model;
  const char *material;
  const char *prefab;
  // A heightmap.
  const char *terrain;
  const struct hl_terrain_options *terrain_options;
  // A JSON object, for the host. What an "$asset" in it names is loaded.
  const char *components;
  const struct hl_scene_loader_options *scene_loader;
  // It lies where the entity does, whatever its own `transform`.
  const struct hl_zone_options *zone;
} hl_entity_data;

// A scene.
typedef struct hl_scene_data {
  uint32_t size;
  // Each has its `size` set.
  const struct hl_entity_data *entities;
  size_t entity_count;
  // The paths of assets that are loaded with it, for later use.
  const char *const *preloads;
  size_t preload_count;
  // The path of a picture, or null.
  const char *sky;
  bool has_ambient;
  float ambient[3];
  float fog_color[3];
  // 0 for no fog.
  float fog_density;
} hl_scene_data;

// A scene that the engine has built in code.
typedef struct hl_built_scene {
  uint64_t id;
} hl_built_scene;

// The joints that deform a mesh.
typedef struct hl_skin {
  uint32_t size;
  // The node at the root of the joints, or -1.
  int32_t skeleton;
  const char *name;
  // Indices of nodes.
  const size_t *joints;
  size_t joint_count;
  // For each joint the 16 numbers of a matrix, column after column.
  const float *inverse_bind_matrices;
  // The file's own data for the game, as JSON, or null.
  const char *extras;
} hl_skin;

// Channels that play together.
typedef struct hl_animation {
  uint32_t size;
  uint32_t channel_count;
  const char *name;
  // The time of its last key, in seconds.
  float duration;
  // The file's own data for the game, as JSON, or null.
  const char *extras;
} hl_animation;

// The keys of one property.
typedef struct hl_channel {
  uint32_t size;
  // An index, or -1 for HL_PROPERTY_POINTER.
  int32_t node;
  // An hl_property.
  uint32_t property;
  // An hl_interpolation.
  uint32_t interpolation;
  // The property's place in a glTF, such as "/materials/0/emissiveFactor", or null. True is 1.
  const char *pointer;
  // The time of each key, in seconds.
  const float *times;
  size_t key_count;
  // Equally many for each key.
  const float *values;
  size_t value_count;
} hl_channel;

// A decoded sound.
typedef struct hl_sound {
  uint32_t size;
  uint32_t sample_rate;
  uint32_t channels;
  size_t frames;
  // Frame after frame.
  const float *samples;
  // The speaker of each channel, as the bits of a WAV's channel mask; 0 if they have none.
  uint32_t speakers;
  // Zero. It leaves no padding in which a later field could hide.
  uint8_t reserved[4];
} hl_sound;

// A valid WGSL module. Load a shader of another language as HL_TYPE_BYTES.
typedef struct hl_shader {
  uint32_t size;
  const char *source;
  // Their names, one a line.
  const char *entry_points;
} hl_shader;

// A file as it is. No zero follows it.
typedef struct hl_bytes {
  uint32_t size;
  const uint8_t *data;
  size_t data_size;
} hl_bytes;

// A metallic-roughness material, as in glTF.
typedef struct hl_material {
  uint32_t size;
  const char *name;
  float base_color[4];
  float emissive[3];
  float metallic;
  float roughness;
  float normal_scale;
  float occlusion_strength;
  // An hl_alpha_mode.
  uint32_t alpha_mode;
  float alpha_cutoff;
  bool double_sided;
  bool unlit;
  // For each hl_slot before HL_SLOT_EXTENSIONS.
  bool has_texture[5];
  // For each of those, its set of texture coordinates.
  uint8_t tex_coord[5];
  // How many slots there are from HL_SLOT_EXTENSIONS on.
  uint32_t extension_texture_count;
  // The shader that a material file names, as a path from the root, or null.
  const char *shader;
  // Its extensions, as a JSON object, or null.
  const char *extensions;
  // The file's own data for the game, as JSON, or null.
  const char *extras;
} hl_material;

// How a texture is sampled.
typedef struct hl_sampler {
  // Each an hl_filter.
  uint32_t mag_filter;
  uint32_t min_filter;
  uint32_t mip_filter;
  // Each an hl_wrap: along u, and along v.
  uint32_t wrap[2];
} hl_sampler;

// One use of a texture in a material.
typedef struct hl_texture_slot {
  uint32_t size;
  // The set of texture coordinates.
  uint32_t tex_coord;
  // Its key in a glTF, such as "normalTexture" or "KHR_materials_sheen.sheenColorTexture".
  const char *name;
  struct hl_sampler sampler;
  // What is done to the coordinates first: scale, then rotation in radians, then offset.
  float uv_scale[2];
  float uv_rotation;
  float uv_offset[2];
  // The same as the three columns of a matrix, by which (u, v, 1) is multiplied.
  float uv_matrix[3][2];
  // The linear texel that does least harm here while the texture is missing.
  uint8_t placeholder[4];
  // Zero. It leaves no padding in which a later field could hide.
  uint8_t reserved[4];
} hl_texture_slot;

// Primitives that are placed together.
typedef struct hl_mesh {
  uint32_t size;
  uint32_t primitive_count;
  const char *name;
  // The default weight of each morph target.
  const float *weights;
  size_t weight_count;
  // The file's own data for the game, as JSON, or null. The morph targets' names are often here.
  const char *extras;
} hl_mesh;

// Geometry for one draw call. All of it, and its morph targets, change with HL_EVENT_SWAPPED.
typedef struct hl_primitive {
  uint32_t size;
  // In its mesh.
  uint32_t primitive_count;
  // An hl_topology.
  uint32_t topology;
  // An index, or -1.
  int32_t material;
  uint32_t vertex_count;
  // 0 if it has no indices.
  uint32_t index_count;
  uint32_t index_bytes;
  uint32_t stride;
  // Of each hl_attribute in a vertex, or -1.
  int32_t offsets[8];
  // The uploader's buffers, once they are uploaded; else 0.
  uint64_t vertex_gpu;
  uint64_t index_gpu;
  // Those buffers' bytes, if there is no uploader; else null.
  const uint8_t *vertex_data;
  const uint8_t *index_data;
  // With `keep_data`: the values of each hl_attribute that the file has, side by side; else null.
  const float *attributes[8];
  // Likewise.
  const uint32_t *indices;
  // The least and the greatest corner.
  float bounds[2][3];
  // See hl_asset_get_attribute, which also has those that are no hl_attribute.
  uint32_t attribute_count;
  uint32_t morph_target_count;
  // The metres that the way from 0 to 1 in its first texture coordinates covers, on average.
  float uv_span;
  // How many the file has, before normals or tangents split any.
  uint32_t stored_vertices;
  uint32_t stored_indices;
  // Its extensions, as a JSON object, or null.
  const char *extensions;
  // The file's own data for the game, as JSON, or null.
  const char *extras;
} hl_primitive;

// One attribute of all vertices, or of all instances.
typedef struct hl_values {
  uint32_t size;
  // An hl_attribute, or -1 if it is none of those.
  int32_t attribute;
  // As in a glTF, such as "JOINTS_1" or "_TEMPERATURE".
  const char *name;
  // How many numbers each vertex or instance has.
  uint32_t components;
  // In a vertex of the vertex buffer, or -1.
  int32_t offset;
  // A primitive has these only with `keep_data`; else null.
  const float *values;
  size_t value_count;
} hl_values;

// What a morph target adds to each vertex at weight 1.
typedef struct hl_morph_target {
  uint32_t size;
  // See hl_asset_get_morph_attribute, which also has those that are no hl_attribute.
  uint32_t attribute_count;
  // For each hl_attribute that it moves, vertex after vertex; else null. A tangent's fourth is 0.
  const float *offsets[8];
} hl_morph_target;

// The sizes of the lists of a model. A terrain is one mesh, whose primitives are its chunks.
typedef struct hl_model {
  uint32_t size;
  uint32_t node_count;
  uint32_t mesh_count;
  uint32_t material_count;
  uint32_t scene_count;
  // The scene to show, or -1 if the file does not say.
  int32_t default_scene;
  // Of material variants.
  uint32_t variant_count;
  uint32_t image_count;
  uint32_t skin_count;
  uint32_t animation_count;
  uint32_t camera_count;
  uint32_t light_count;
  // Those that it cannot be shown without, one a line.
  const char *extensions_required;
  // Its extensions, as a JSON object, or null.
  const char *extensions;
  // The file's own data for the game, as JSON, or null.
  const char *extras;
} hl_model;

// One of a model's sets of node trees.
typedef struct hl_model_scene {
  uint32_t size;
  const char *name;
  // Indices of nodes.
  const size_t *roots;
  size_t root_count;
  // The file's own data for the game, as JSON, or null.
  const char *extras;
} hl_model_scene;

// A picture of a model.
typedef struct hl_image {
  uint32_t size;
  // Whether a material uses it. One that none uses is not loaded.
  bool has_texture;
  const char *name;
} hl_image;

// Ground, centred on the origin in X and Z.
typedef struct hl_terrain {
  uint32_t size;
  // Along X and along Z.
  uint32_t samples[2];
  // The least and the greatest corner.
  float bounds[2][3];
} hl_terrain;

// A place in a model's hierarchy.
typedef struct hl_node {
  uint32_t size;
  const char *name;
  // An index, or -1.
  int32_t parent;
  // An index, or -1.
  int32_t mesh;
  // Of that mesh.
  uint32_t primitive_count;
  // Relative to its parent.
  struct hl_transform transform;
  // Whether the file hides it or a node above it, so that its mesh is not to be drawn.
  bool is_hidden;
  // Zero.
  uint8_t reserved[3];
  // Each an index, or -1. A camera looks along -Z, and a light shines that way.
  int32_t skin;
  int32_t camera;
  int32_t light;
  // Whether the file hides this node itself.
  bool is_invisible;
  // Indices of nodes.
  const size_t *children;
  size_t child_count;
  // If there are any, the mesh is drawn at each of these, relative to the node, and not at the node.
  const struct hl_transform *instances;
  size_t instance_count;
  // See hl_asset_get_instance_attribute.
  uint32_t instance_attribute_count;
  // Of the mesh's morph targets. With none, the mesh's own count.
  const float *weights;
  size_t weight_count;
  // Its extensions, as a JSON object, or null.
  const char *extensions;
  // The file's own data for the game, as JSON, or null.
  const char *extras;
} hl_node;

// A camera.
typedef struct hl_camera {
  uint32_t size;
  bool is_orthographic;
  const char *name;
  // With perspective: the vertical field of view in radians, and width over height, or 0 for the screen's.
  float y_fov;
  float aspect_ratio;
  // Without: half of what is seen.
  float half_width;
  float half_height;
  float near_distance;
  // INFINITY if the file gives none.
  float far_distance;
  // The file's own data for the game, as JSON, or null.
  const char *extras;
} hl_camera;

// A punctual light.
typedef struct hl_light {
  uint32_t size;
  // An hl_light_kind.
  uint32_t kind;
  const char *name;
  // Linear.
  float color[3];
  // In lux if it is directional, else in candela.
  float intensity;
  // INFINITY if the file gives none.
  float range;
  // Of a spot: the angles from its axis at which it begins to fade and at which it ends, in radians.
  float inner_angle;
  float outer_angle;
  // The file's own data for the game, as JSON, or null.
  const char *extras;
} hl_light;

// A texture. Its bytes lie level after level, layer after layer, and row after row from the top.
// Where you give one, 0 layers or levels are 1, and only ASTC needs the size of its blocks.
typedef struct hl_texture {
  uint32_t size;
  uint32_t width;
  uint32_t height;
  uint32_t layers;
  uint32_t levels;
  // An hl_texture_kind.
  uint32_t kind;
  // An hl_texture_format.
  uint32_t format;
  bool is_srgb;
  // 1 for a format without blocks.
  uint32_t block_width;
  uint32_t block_height;
  uint32_t block_bytes;
  // The uploader's object, once all of it is uploaded; else 0.
  uint64_t gpu;
  // Null unless there is no uploader or `keep_data` is set. Like `gpu`, it changes with HL_EVENT_SWAPPED.
  const uint8_t *data;
  size_t data_size;
} hl_texture;

// How much of a cooked build some assets need.
typedef struct hl_download_info {
  uint32_t size;
  // The bytes that they and all that they need take in the build.
  uint64_t total_bytes;
  // How many of those are on a server, and not in the cache.
  uint64_t missing_bytes;
} hl_download_info;

// A turn of work for a thread of the engine's job system.
typedef struct hl_job {
  uint64_t id;
} hl_job;

// An asset that one of the engine's loaders is making.
typedef struct hl_load_context {
  uint64_t id;
} hl_load_context;

// Triangles that the engine has made.
typedef struct hl_mesh_data {
  uint32_t size;
  uint32_t vertex_count;
  // The values of each hl_attribute, or null. Positions are required.
  const float *attributes[8];
  uint32_t index_count;
  const uint32_t *indices;
} hl_mesh_data;

// A long sound, loaded as HL_TYPE_MUSIC.
typedef struct hl_music {
  uint32_t size;
  uint32_t sample_rate;
  uint32_t channels;
  // As in hl_sound.
  uint32_t speakers;
  uint64_t frames;
} hl_music;

// A stream, as it is now.
typedef struct hl_music_state {
  uint32_t size;
  // Whether it is stopped, or read to its end or to an error.
  bool is_finished;
  // The frame that is read next.
  uint64_t position;
  // Why it has ended early, or HL_OK.
  hl_status status;
  // That in words, or null.
  const char *error;
  // About damage that it has played through, or null.
  const char *warning;
} hl_music_state;

// Work on the workers. Releasing it lets it run on.
typedef struct hl_task {
  uint64_t id;
} hl_task;

// All loads and jobs since there last was none.
typedef struct hl_overall_progress {
  uint32_t size;
  // From 0 to 1. It never falls while builds are active.
  double total_progress;
  size_t total_builds;
  size_t completed_builds;
  size_t failed_builds;
  bool has_active_builds;
  // Empty if there is none.
  const char *current_name;
  // An hl_build_kind.
  uint32_t current_kind;
  // Zero. It leaves no padding in which a later field could hide.
  uint8_t reserved[4];
} hl_overall_progress;

// How a scene is loaded.
typedef struct hl_scene_load_options {
  uint32_t size;
  // An hl_scene_mode.
  uint32_t mode;
  int16_t priority;
  // Whether it waits at HL_STAGE_READY.
  bool hold_activation;
  // Whether a missing asset fails it.
  bool strict;
  // Whether the old scene goes before any asset loads.
  bool unload_first;
  // Whether entities are revealed before their assets have arrived.
  bool show_at_once;
  // Whether an added scene sets sky, fog and ambient light.
  bool apply_environment;
  // Whether an added scene outlives scene changes.
  bool persistent;
  struct hl_transform transform;
} hl_scene_load_options;

// A scene on its way in. Releasing it does not cancel it.
typedef struct hl_scene_load {
  uint64_t id;
} hl_scene_load;

// A scene load, as it is now.
typedef struct hl_scene_load_info {
  uint32_t size;
  // An hl_stage.
  uint32_t stage;
  // Exactly 0.9 at HL_STAGE_READY, and 1 at HL_STAGE_DONE.
  double progress;
  uint64_t group;
  size_t asset_count;
  size_t assets_loaded;
  // Why it has failed or been cancelled, or HL_OK.
  hl_status status;
  // That in words, or null.
  const char *error;
  // Once it has ended: what it does without, one a line.
  const char *problems;
  // Once it has ended: what its authors should know, one a line.
  const char *warnings;
} hl_scene_load_info;

// The scenes, as they are now.
typedef struct hl_scene_state {
  uint32_t size;
  // The scene of the last change, or null.
  const char *current;
  uint64_t current_group;
  // Whether a change is under way, or the loading screen is up.
  bool is_loading;
  double loading_progress;
  // Whether nothing is loading or being taken down.
  bool is_idle;
  // Zero. It leaves no padding in which a later field could hide.
  uint8_t reserved[7];
} hl_scene_state;

// An async scope, which belongs to the thread that began it.
typedef struct hl_scope {
  uint64_t id;
} hl_scope;

// The names in a folder, which the engine's source is giving.
typedef struct hl_listing {
  uint64_t id;
} hl_listing;

// A file that the engine's source has been asked for.
typedef struct hl_read {
  uint64_t id;
} hl_read;

// The engine's own files. All but `read` are optional.
typedef struct hl_source {
  uint32_t size;
  void *user;
  // Called on workers. It must lead to one hl_read_finish, hl_read_finish_owned or hl_read_fail, then or later,
  // even after `cancel` or hl_streamer_destroy.
  void (*read)(void *user, const char *path, struct hl_read read);
  // Like `read`, for a part of a file; fewer bytes if the file ends early. With it the files may be a cooked build.
  void (*read_range)(void *user,
                     const char *path,
                     uint64_t offset,
                     uint64_t length,
                     struct hl_read read);
  // Says that nobody wants a read any more, so that it can be failed at once. This and `set_priority` are called
  // on any thread, and may cross with the read's end: ignore a read that you do not know.
  void (*cancel)(void *user, struct hl_read read);
  // Says that a read's priority has changed from what hl_read_get_priority gave.
  void (*set_priority)(void *user, struct hl_read read, int16_t priority);
  // Gives the size of a file and returns true, if it exists and you can tell at once. Progress is weighed by it.
  // This and `list` are called on any thread.
  bool (*get_size)(void *user, const char *path, uint64_t *out);
  // Calls hl_listing_add for each file and folder in `folder`, which is empty for the root, and returns whether
  // it exists. With it, a name in another letter case is found, and a wrong one gets a suggestion.
  // It needs `get_size` too.
  bool (*list)(void *user, const char *folder, struct hl_listing listing);
  // How many reads may be unanswered at once, cancelled ones included. Those above normal priority get half as
  // many again. 0 for 16.
  uint32_t concurrency;
  // Zero. It leaves no padding in which a later field could hide.
  uint8_t reserved[4];
} hl_source;

// One of the engine's own formats. A scene's "model" may name its files.
typedef struct hl_loader {
  uint32_t size;
  void *user;
  // Without the dot, such as "level" or "level.json".
  const char *extension;
  // Makes a value of a file, on a worker.
  uint32_t (*load)(void *user,
                   struct hl_load_context context,
                   const char *path,
                   const uint8_t *data,
                   size_t size,
                   void **out);
  // Frees such a value, on any thread.
  void (*destroy)(void *user, void *value);
} hl_loader;

// A band of whole rows in one level and layer, in texels.
typedef struct hl_texture_region {
  uint32_t size;
  uint32_t level;
  uint32_t layer;
  uint32_t y;
  uint32_t width;
  uint32_t height;
} hl_texture_region;

// A buffer of vertices or indices.
typedef struct hl_buffer {
  uint32_t size;
  bool is_index;
  uint64_t byte_count;
  // The uploader's object, once it is created; else 0.
  uint64_t gpu;
} hl_buffer;

// The engine's graphics API. Each object is created, written in order, and destroyed once. All are called on
// the engine thread: in pumps, in blocking calls, in hl_replace_uploader and in hl_streamer_destroy.
typedef struct hl_uploader {
  uint32_t size;
  void *user;
  // 0 for no limit. Larger pictures are halved.
  uint32_t max_texture_side;
  // Which families of block format it takes. The others are unpacked for it.
  bool bc;
  bool etc2;
  bool astc;
  // Whether `create_texture` may also be called on workers, several at once. Large textures are then
  // made there, which matters wherever allocating one is slow.
  bool creates_on_workers;
  // Sets `out` to anything but 0.
  uint32_t (*create_texture)(void *user,
                             const char *path,
                             const struct hl_texture *texture,
                             uint64_t *out);
  uint32_t (*write_texture)(void *user,
                            const struct hl_texture *texture,
                            const struct hl_texture_region *region,
                            const uint8_t *data,
                            size_t size);
  void (*destroy_texture)(void *user, uint64_t texture);
  uint32_t (*create_buffer)(void *user,
                            const char *path,
                            const struct hl_buffer *buffer,
                            uint64_t *out);
  uint32_t (*write_buffer)(void *user,
                           const struct hl_buffer *buffer,
                           uint64_t offset,
                           const uint8_t *data,
                           size_t size);
  void (*destroy_buffer)(void *user, uint64_t buffer);
  // Whether it takes HL_FORMAT_RGBA16. If not, a picture that keeps its 16 bits becomes half floats.
  bool rgba16;
  // Zero. It leaves no padding in which a later field could hide.
  uint8_t reserved[7];
} hl_uploader;

// An entity to build. Its assets are the library's, and last until its group has ended.
typedef struct hl_entity {
  uint32_t size;
  uint64_t group;
  // From 0, parents first. It depends only on the files.
  uint32_t index;
  // An index in the same group, or -1.
  int64_t parent;
  const char *name;
  // Relative to its parent.
  struct hl_transform transform;
  // As the columns of a matrix.
  float world[4][4];
  // 0 for none. One that has failed wants a placeholder. It is of HL_TYPE_CUSTOM if one of the engine's
  // loaders has the file's extension.
  struct hl_asset model;
  // If the scene is a glTF, the one node of `model` that this stands for; else -1.
  int32_t model_node;
  struct hl_asset terrain;
  // In place of the model's own.
  struct hl_asset material;
  // A JSON object, or null.
  const char *components;
  // In place of `model` and `model_node`, for a node that the file hides. It may be a joint, or be
  // shown later.
  struct hl_asset hidden_model;
  int32_t hidden_node;
  // Whether it has a StreamingZone, which follows hl_move_entity.
  bool has_zone;
  // Zero. It leaves no padding in which a later field could hide.
  uint8_t reserved[3];
} hl_entity;

// A scene's sky, ambient light and fog.
typedef struct hl_environment {
  uint32_t size;
  // 0 for none. It is the library's, and lasts until the next environment.
  struct hl_asset sky;
  bool has_ambient;
  float ambient[3];
  float fog_color[3];
  // 0 for no fog.
  float fog_density;
} hl_environment;

// The engine's side of scenes, all optional and called on the engine thread. A group is begun, built dormant,
// perhaps revealed and hidden, taken down and ended.
typedef struct hl_scene_host {
  uint32_t size;
  void *user;
  void (*begin)(void *user, uint64_t group, const char *scene, uint32_t entities, bool is_cover);
  // A failure fails the load.
  uint32_t (*spawn)(void *user, const struct hl_entity *entity);
  // These two cannot be cut, so they should flip one switch.
  void (*reveal)(void *user, uint64_t group);
  void (*hide)(void *user, uint64_t group);
  // From the last entity down.
  void (*despawn)(void *user, uint64_t group, uint32_t first, uint32_t count);
  void (*end)(void *user, uint64_t group);
  void (*set_environment)(void *user, const struct hl_environment *environment);
  // Once for each scene change, while a loading screen is still up. This and the next two are called
  // at the end of a pump, and may make the engine thread's calls.
  void (*on_scene_loaded)(void *user, uint64_t group);
  void (*on_scene_failed)(void *user, uint64_t group, const char *error);
  // After 5 s with no progress, with one path a line.
  void (*on_scene_stalled)(void *user, uint64_t group, const char *waiting_for);
  // Says where a whole group is, as the 16 numbers of a matrix, column after column: right after `begin`,
  // and whenever its zone or the origin is moved. The transform of an entity with no parent is relative
  // to it.
  void (*place)(void *user, uint64_t group, const float *placement);
} hl_scene_host;

// The engine's job system. At most as many jobs are out at once as hl_set_workers says.
typedef struct hl_job_system {
  uint32_t size;
  void *user;
  // Queues a job for hl_job_run, without running it or blocking. It is called on any thread, also from
  // inside a job or another call.
  void (*submit)(void *user, struct hl_job job);
} hl_job_system;

// One piece of work that has just ended, so that it began `nanoseconds` before now.
typedef struct hl_span {
  uint32_t size;
  // Such as "pump", "decode" or "write". The same name is always the same pointer, which lasts for good.
  const char *step;
  // The path of the asset that it was for; empty if none.
  const char *asset;
  uint64_t nanoseconds;
} hl_span;

// The engine's profiler.
typedef struct hl_profiler {
  uint32_t size;
  void *user;
  // Called on the thread that did the work, and must be quick. A pump comes after the spans inside it.
  void (*record)(void *user, const struct hl_span *span);
} hl_profiler;

// How a streamer is made. The structs that it points to are copied; their `user`s must outlive the streamer.
typedef struct hl_streamer_options {
  uint32_t size;
  // Folders, zip archives or URLs, raw or cooked, of which a later one wins.
  const char *const *roots;
  size_t root_count;
  // The engine's own source, which wins over the roots.
  const struct hl_source *source;
  const struct hl_loader *const *loaders;
  size_t loader_count;
  // Null keeps textures and meshes in memory.
  const struct hl_uploader *uploader;
  // Null builds no entities.
  const struct hl_scene_host *host;
  // The vertex attributes of every mesh, interleaved in order, as bits `1 << HL_ATTRIBUTE_...`. 0 for each file's own.
  uint32_t attributes;
  // 2 or 4 gives every mesh indices of that width. 0 for the narrowest, and none if it has none.
  uint32_t index_bytes;
  // Whether textures' bytes and meshes' attributes can still be read after their upload.
  bool keep_data;
  // Whether files in folders are loaded again as they are saved.
  bool hot_reload;
  // Zero. It leaves no padding in which a later field could hide.
  uint8_t reserved[6];
  // Where what is downloaded of cooked builds is kept, so that the game also starts offline. Null keeps nothing.
  const char *cache_folder;
  // The most that it may hold. 0 for 4 GiB.
  uint64_t cache_bytes;
  // Null has the library start workers of its own.
  const struct hl_job_system *job_system;
  // May be null.
  const struct hl_profiler *profiler;
} hl_streamer_options;

// What a streamer is doing.
typedef struct hl_stats {
  uint32_t size;
  // By the wall clock.
  double last_pump_ms;
  double worst_pump_ms;
  uint64_t overruns;
  // The step and the asset that the last pump overran with, or null.
  const char *overrun;
  // Assets on their way.
  size_t pending;
  size_t workers;
  uint64_t gpu_bytes;
  uint64_t cached_bytes;
  // Of the last pump.
  uint32_t event_count;
  // Zero. It leaves no padding in which a later field could hide.
  uint8_t reserved[4];
} hl_stats;

// Something that happened to an asset.
typedef struct hl_event {
  uint32_t size;
  // An hl_event_kind.
  uint32_t kind;
  // As in hl_asset_info; not a handle.
  uint64_t asset_id;
  const char *path;
  // Or null.
  const char *error;
} hl_event;

// How much detail is wanted of an asset and of all that it depends on. All zero is the whole of it.
typedef struct hl_want {
  uint32_t size;
  // 0 is the finest level, and UINT32_MAX the coarsest.
  uint32_t level;
  // If it is above 0, it counts in place of `level`: the pixels that one unit covers on the screen. A
  // model's unit is a metre; a texture's is the way from 0 to 1 in texture coordinates.
  float pixels_per_unit;
  // What matters more sharpens first, and keeps more when the budget is short. 0 for 1.
  float importance;
} hl_want;

// The levels of a texture or a model. All are 0 unless it is ready and streamed.
typedef struct hl_detail {
  uint32_t size;
  uint32_t resident;
  // If it is less than `resident`, that is still coming or does not fit.
  uint32_t wanted;
  uint32_t coarsest;
} hl_detail;

// What is on the GPU. All sizes are in bytes.
typedef struct hl_gpu_memory {
  uint32_t size;
  // Whether all has its wanted level or the best that fits, by the latest wants and viewers.
  bool is_sharp;
  bool is_device_lost;
  // The budget, or the lower one that is in force since the driver ran out; 0 for none.
  uint64_t budget;
  uint64_t used;
  uint64_t peak;
  // Of `used`, what unused assets take, and what the levels above the coarsest take.
  uint64_t cached;
  uint64_t detail;
  // How many assets are below their wanted level and have none on its way.
  uint64_t blurred;
} hl_gpu_memory;

// An asset that holds GPU memory.
typedef struct hl_gpu_holder {
  uint32_t size;
  // Whether nobody uses it.
  bool is_cached;
  // As in hl_asset_info; not a handle.
  uint64_t asset_id;
  const char *path;
  uint64_t bytes;
  // As in hl_detail.
  uint32_t resident;
  uint32_t wanted;
} hl_gpu_holder;

// A streaming zone.
typedef struct hl_zone {
  uint64_t id;
} hl_zone;

// Someone for whom zones are loaded.
typedef struct hl_viewer {
  float position[3];
  // In metres a second.
  float velocity[3];
} hl_viewer;

// How far the zones that are within their load distance of a place have come.
typedef struct hl_zone_progress {
  uint32_t size;
  // Whether every one has loaded or failed.
  bool is_done;
  // From 0 to 1.
  double progress;
  uint64_t zones;
  uint64_t loaded;
  // It includes those that are being tried again.
  uint64_t failed;
} hl_zone_progress;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Starts a load, or finds the asset. `options` may be null. A file that cannot be loaded fails the
// asset, not this call. `out` is yours. Any thread.
hl_status hl_load(struct hl_streamer streamer,
                  const char *path,
                  const struct hl_asset_options *options,
                  struct hl_asset *out);

// Makes another handle of the same asset, which is yours. Any thread.
hl_status hl_asset_clone(struct hl_asset asset, struct hl_asset *out);

// Gives an hl_state, with none of the work of hl_asset_get_info. Any thread.
hl_status hl_asset_get_state(struct hl_asset asset, uint32_t *out);

// Fills in `out`. Any thread.
hl_status hl_asset_get_info(struct hl_asset asset, struct hl_asset_info *out);

// Blocks until the load has ended, and returns how. On the engine thread it does the pump's work
// meanwhile. Any thread but a worker; not in a callback.
hl_status hl_asset_wait(struct hl_asset asset);

// Raises the priority of a load and its dependencies. Any thread.
hl_status hl_asset_raise_priority(struct hl_asset asset, int16_t priority);

// Raises or lowers the priority of this handle and its clones. An asset and its dependencies load at the
// highest priority that anyone asks for. Any thread.
hl_status hl_asset_set_priority(struct hl_asset asset,
                                int16_t priority);

// Gives the number of assets that this one has named so far. Any thread.
hl_status hl_asset_get_dependency_count(struct hl_asset asset, uint32_t *out);

// Gives one of the assets that this one names, in order. An asset of one of the engine's loaders has one
// for each call that named or made one, repeats included. `out` is yours. Any thread.
hl_status hl_asset_get_dependency(struct hl_asset asset,
                                  uint32_t index,
                                  struct hl_asset *out);

// Has a pump call `done` with an hl_status, once, when the load has ended or been cancelled. Any thread.
hl_status hl_asset_on_done(struct hl_asset asset,
                           void (*done)(void *user, hl_status status),
                           void *user,
                           void (*destroy)(void *user));

// Loads files under one progress. What they load stays cached after the batch is released.
// `options` may be null. `out` is yours. Any thread.
hl_status hl_preload(struct hl_streamer streamer,
                     const char *const *paths,
                     size_t count,
                     const struct hl_asset_options *options,
                     struct hl_batch *out);

// Fills in `out`. Any thread.
hl_status hl_batch_get_info(struct hl_batch batch, struct hl_batch_info *out);

// Blocks as hl_asset_wait does, until all have ended, and returns the first failure.
hl_status hl_batch_wait(struct hl_batch batch);

// Raises or lowers the priority at which a batch asks for its loads. Any thread.
hl_status hl_batch_set_priority(struct hl_batch batch, int16_t priority);

// Adds an active job to a batch, so that one bar covers both. Any thread, but one at a time.
hl_status hl_batch_add_build(struct hl_batch batch, uint64_t id);

// Keeps the text that this thread was last given by a call with an hl_..._info, an event or a state, until
// hl_text_release. It keeps no asset or streamer alive. It gives null if there is none. Any thread.
struct hl_text *hl_text_keep(void);

// It does nothing for null. Any thread.
void hl_text_release(struct hl_text *text);

// The message of this thread's last failure; never null. It lasts until the next. Any thread.
const char *hl_last_error(void);

// For a callback to return: notes `message`, which may be null, and gives `status` back. Any thread.
uint32_t hl_fail(uint32_t status,
                 const char *message);

// Makes a scene of `data`, which is copied. That takes time for each entity, so make a large one in a task.
// `out` is yours. Any thread.
hl_status hl_build_scene(struct hl_streamer streamer,
                         const struct hl_scene_data *data,
                         struct hl_built_scene *out);

// Gives such a scene a name that it can be loaded by. Its handle can then be released. Engine thread.
hl_status hl_register_built_scene(struct hl_streamer streamer,
                                  const char *name,
                                  struct hl_built_scene scene);

// Fills in `out`, for a model. Any thread.
hl_status hl_asset_get_skin(struct hl_asset asset, uint32_t index, struct hl_skin *out);

// Fills in `out`, for a model. Any thread.
hl_status hl_asset_get_animation(struct hl_asset asset, uint32_t index, struct hl_animation *out);

// Fills in `out`, for one of a model's animations. The channels of nodes come first. Any thread.
hl_status hl_asset_get_channel(struct hl_asset asset,
                               uint32_t animation,
                               uint32_t index,
                               struct hl_channel *out);

// Fills in `out`, for a sound. Any thread.
hl_status hl_asset_get_sound(struct hl_asset asset, struct hl_sound *out);

// Fills in `out`, for a shader. Any thread.
hl_status hl_asset_get_shader(struct hl_asset asset, struct hl_shader *out);

// Fills in `out`, for an asset of HL_TYPE_BYTES. Any thread.
hl_status hl_asset_get_bytes(struct hl_asset asset, struct hl_bytes *out);

// Fills in `out`, for one of a model's materials or for a material file. Any thread.
hl_status hl_asset_get_material(struct hl_asset asset, uint32_t material, struct hl_material *out);

// Fills in `out`, for an hl_slot of such a material that has a texture. Any thread.
hl_status hl_asset_get_texture_slot(struct hl_asset asset,
                                    uint32_t material,
                                    uint32_t slot,
                                    struct hl_texture_slot *out);

// Gives the texture in such a slot. It may have failed. `out` is yours. Any thread.
hl_status hl_asset_get_material_texture(struct hl_asset asset,
                                        uint32_t material,
                                        uint32_t slot,
                                        struct hl_asset *out);

// Fills in `out`, for a model. Any thread.
hl_status hl_asset_get_mesh(struct hl_asset asset, uint32_t index, struct hl_mesh *out);

// Fills in `out`, for a model, a terrain, or a mesh that a scope or a loader has made. Any thread.
hl_status hl_asset_get_primitive(struct hl_asset asset,
                                 uint32_t mesh,
                                 uint32_t index,
                                 struct hl_primitive *out);

// Fills in `out` with one of the attributes of such a primitive. Any thread.
hl_status hl_asset_get_attribute(struct hl_asset asset,
                                 uint32_t mesh,
                                 uint32_t primitive,
                                 uint32_t index,
                                 struct hl_values *out);

// Fills in `out`, for a primitive of a model. Any thread.
hl_status hl_asset_get_morph_target(struct hl_asset asset,
                                    uint32_t mesh,
                                    uint32_t primitive,
                                    uint32_t target,
                                    struct hl_morph_target *out);

// Fills in `out` with one of the attributes that a morph target moves. Any thread.
hl_status hl_asset_get_morph_attribute(struct hl_asset asset,
                                       uint32_t mesh,
                                       uint32_t primitive,
                                       uint32_t target,
                                       uint32_t index,
                                       struct hl_values *out);

// Gives the material that a primitive has in one of its model's variants, as an index or -1. Any thread.
hl_status hl_asset_get_variant_material(struct hl_asset asset,
                                        uint32_t mesh,
                                        uint32_t primitive,
                                        uint32_t variant,
                                        int32_t *out);

// Fills in `out`, for a model or a terrain. Any thread.
hl_status hl_asset_get_model(struct hl_asset asset, struct hl_model *out);

// Fills in `out`, for a model. Any thread.
hl_status hl_asset_get_model_scene(struct hl_asset asset,
                                   uint32_t index,
                                   struct hl_model_scene *out);

// Gives the name of one of a model's material variants. Any thread.
hl_status hl_asset_get_variant_name(struct hl_asset asset, uint32_t index, const char **out);

// Fills in `out`, for a model. Any thread.
hl_status hl_asset_get_image(struct hl_asset asset, uint32_t index, struct hl_image *out);

// Gives the texture of such a picture, as the first material to use it has it. `out` is yours. Any thread.
hl_status hl_asset_get_image_texture(struct hl_asset asset,
                                     uint32_t index,
                                     struct hl_asset *out);

// Fills in `out`, for a terrain. Any thread.
hl_status hl_asset_get_terrain(struct hl_asset asset, struct hl_terrain *out);

// Gives the height of a terrain at a point. Any thread.
hl_status hl_asset_get_height_at(struct hl_asset asset, float x, float z, float *out);

// Fills in `out`, for a model. Any thread.
hl_status hl_asset_get_node(struct hl_asset asset, uint32_t index, struct hl_node *out);

// Fills in `out` with one of the values that a node's instances have of their own. Any thread.
hl_status hl_asset_get_instance_attribute(struct hl_asset asset,
                                          uint32_t node,
                                          uint32_t index,
                                          struct hl_values *out);

// Fills in `out`, for a model. Any thread.
hl_status hl_asset_get_camera(struct hl_asset asset, uint32_t index, struct hl_camera *out);

// Fills in `out`, for a model. Any thread.
hl_status hl_asset_get_light(struct hl_asset asset, uint32_t index, struct hl_light *out);

// Fills in `out`, for a texture. Any thread.
hl_status hl_asset_get_texture(struct hl_asset asset, struct hl_texture *out);

// Makes the caller the engine thread. Any thread, while no pump runs.
hl_status hl_bind_to_current_thread(struct hl_streamer streamer);

// Tells whether the caller is the engine thread. Any thread.
hl_status hl_is_on_engine_thread(struct hl_streamer streamer, bool *out);

// Has the engine thread call `run`: at once if that is the caller and it is not draining, else in a later
// pump or drain, in order. If `run` fails, whichever of these ran it returns HL_ERROR_POST. With a null
// `run` it does nothing. Any thread.
hl_status hl_post(struct hl_streamer streamer,
                  uint32_t (*run)(void *user),
                  void *user,
                  void (*destroy)(void *user));

// Like hl_post, but it always queues. Any thread.
hl_status hl_defer(struct hl_streamer streamer,
                   uint32_t (*run)(void *user),
                   void *user,
                   void (*destroy)(void *user));

// Runs all that was posted before this call, whatever the budget. Unlike in a pump, those functions may
// make the engine thread's calls. Engine thread.
hl_status hl_drain(struct hl_streamer streamer);

// Starts to find out how many bytes `paths` need, with all that they name. It fetches only the index.
// `out` is yours, and ends as a load does; hl_asset_get_download then has the answer. Any thread.
hl_status hl_download_size(struct hl_streamer streamer,
                           const char *const *paths,
                           size_t count,
                           struct hl_asset *out);

// Like hl_download_size, and first fetches the missing bytes into the `cache_folder`, at a low priority.
// Releasing `out` stops that, and keeps what has come. Any thread.
hl_status hl_download(struct hl_streamer streamer,
                      const char *const *paths,
                      size_t count,
                      struct hl_asset *out);

// Fills in `out`, for what hl_download_size or hl_download gave, once that is ready. Any thread.
hl_status hl_asset_get_download(struct hl_asset asset, struct hl_download_info *out);

// Reads and decodes until nothing is queued, or for about 2 ms; a step that cannot be cut takes longer. Decoders
// want a thread's stack, not a small fiber's. The handle is then gone. A job whose streamer has been destroyed
// need not be run, and gives HL_ERROR_BAD_HANDLE. Any thread; not in a callback.
hl_status hl_job_run(struct hl_job job);

// Inside `load`: names a file, relative to the one being loaded, that must end loading before this
// asset is ready. It is the same asset that hl_load gives with no options. This call and the next four each add
// one dependency, in order; see hl_asset_get_dependency.
hl_status hl_load_context_depend(struct hl_load_context context,
                                 const char *path);

// The same with options, which may be null. Their `priority` and `strict` are those of the asset being loaded.
hl_status hl_load_context_depend_with(struct hl_load_context context,
                                      const char *path,
                                      const struct hl_asset_options *options);

// Inside `load`: has the library decode a file that lies inside this one, which is copied. It is a picture of
// any format, unless the options say HL_TYPE_SOUND, or HL_TYPE_MODEL for a glTF.
hl_status hl_load_context_embed(struct hl_load_context context,
                                const uint8_t *data,
                                size_t size,
                                const struct hl_asset_options *options);

// Inside `load`: makes a texture of the `data` of `texture`, which is copied, in any format that the uploader
// takes. No mips are made. Those that it has stream, and `max_size` leaves the largest out. `options` may be null.
hl_status hl_load_context_create_texture(struct hl_load_context context,
                                         const struct hl_texture *texture,
                                         const struct hl_asset_options *options);

// Inside `load`: makes a mesh of `data`, which is copied, in the streamer's vertex layout.
hl_status hl_load_context_create_mesh(struct hl_load_context context,
                                      const struct hl_mesh_data *data);

// Inside `load`: notes something that the file's author should know.
hl_status hl_load_context_warn(struct hl_load_context context, const char *message);

// Inside `load`: returns HL_ERROR_CANCELLED once nobody wants the asset, upon which a long `load` can return that.
hl_status hl_load_context_checkpoint(struct hl_load_context context);

// Gives the value that one of the engine's loaders has made. It lasts while you hold the asset, until that
// is loaded again: by a reload, or for a new uploader if the loader has embedded or created something. Any thread.
hl_status hl_asset_get_custom(struct hl_asset asset,
                              void **out);

// Sets the globals of the Lua API in the main thread of the engine's own state, whose standard libraries are
// open. The library must be built with the feature lua54 or luajit, whichever the engine links. The state and
// the streamer can end in either order: destroying the streamer releases what scripts hold. Engine thread, which
// is also the only one that may run or close the state.
hl_status hl_lua_open(struct hl_streamer streamer,
                      struct lua_State *state);

// Call it once after each pump. It runs the handlers of that pump's events, and resumes what `Engine.spawn` has
// started. `*errors` gets those of the scripts, with file and line, one a line, and is null if there are none.
// `errors` may be null. Engine thread.
hl_status hl_lua_update(struct hl_streamer streamer,
                        struct lua_State *state,
                        const char **errors);

// Fills in `out`, for music. Any thread.
hl_status hl_asset_get_music(struct hl_asset asset, struct hl_music *out);

// Starts decoding music from its beginning, ahead of all loads. `out` is yours until hl_music_close, and
// needs no handle of the asset. It outlives its streamer, and then gives no new sound. Any thread.
hl_status hl_music_open(struct hl_asset asset,
                        struct hl_music_stream **out);

// Writes up to `frames` frames to `samples`, and returns how many that were: fewer just after a start or a
// seek, at the end, and for a null pointer. It never waits, allocates or frees. Any one thread at a time.
size_t hl_music_read(const struct hl_music_stream *stream,
                     float *samples,
                     size_t frames);

// Goes on from `frame`, exactly. Any thread.
hl_status hl_music_seek(const struct hl_music_stream *stream, uint64_t frame);

// Jumps to the frame `start`, with no gap, whenever `end` or the music's end is reached. 0 and UINT64_MAX loop
// the whole; an `end` of 0 ends the loop. Like a seek, it drops what is decoded ahead. Any thread.
hl_status hl_music_set_loop(const struct hl_music_stream *stream,
                            uint64_t start,
                            uint64_t end);

// Ends a stream for good. It must still be closed. Any thread.
hl_status hl_music_stop(const struct hl_music_stream *stream);

// Fills in `out`. Any thread.
hl_status hl_music_get_state(const struct hl_music_stream *stream, struct hl_music_state *out);

// Frees a stream that no thread uses any more. It does nothing for null. Any thread.
void hl_music_close(struct hl_music_stream *stream);

// Has a worker call `run`. `out` is yours, or may be null. Any thread.
hl_status hl_task_spawn(struct hl_streamer streamer,
                        int16_t priority,
                        uint32_t (*run)(void *user),
                        void *user,
                        void (*destroy)(void *user),
                        struct hl_task *out);

// Inside a task: lets more urgent work run, and returns HL_ERROR_CANCELLED once the task is.
hl_status hl_task_checkpoint(void);

// Tells whether a task has ended. Any thread.
hl_status hl_task_is_done(struct hl_task task, bool *out);

// Blocks as hl_asset_wait does, until a task has ended, and returns how.
hl_status hl_task_wait(struct hl_task task);

// Ends a task that has not started, and tells one that has at its next checkpoint. Any thread.
hl_status hl_task_cancel(struct hl_task task);

// Raises or lowers the priority of a task. Any thread.
hl_status hl_task_set_priority(struct hl_task task, int16_t priority);

// Gives the number of tasks that have not started. Any thread.
hl_status hl_pool_get_queue_size(struct hl_streamer streamer, size_t *out);

// Finishes or cancels the tasks, blocks until they have ended, and stops the workers. Loads go on in
// the pump. Any thread but a worker.
hl_status hl_pool_shut_down(struct hl_streamer streamer,
                            bool cancel);

// Takes tasks again, on this many workers. Any thread.
hl_status hl_pool_start(struct hl_streamer streamer, uint16_t workers);

// Reports a job of the game, under an id of the game's choice. `kind` is an hl_build_kind. Any thread.
hl_status hl_start_build(struct hl_streamer streamer,
                         uint64_t id,
                         uint32_t kind,
                         const char *name);

// Says how far a job is, from 0 to 1. An unknown id is ignored. Any thread.
hl_status hl_update_progress(struct hl_streamer streamer, uint64_t id, double progress);

// Ends a job well. Any thread.
hl_status hl_complete_build(struct hl_streamer streamer, uint64_t id);

// Ends a job as failed. Any thread.
hl_status hl_fail_build(struct hl_streamer streamer, uint64_t id, const char *cause);

// Fills in `out`. Any thread.
hl_status hl_get_overall_progress(struct hl_streamer streamer, struct hl_overall_progress *out);

// Gives the scene at `path` a name that it can be loaded by. Engine thread.
hl_status hl_register_scene(struct hl_streamer streamer, const char *name, const char *path);

// Starts loading a scene file, a prefab or a glTF, by its name or path. `options` may be null. A scene
// that cannot be loaded fails the load, not this call. `out` is yours, or may be null. Engine thread.
hl_status hl_load_scene(struct hl_streamer streamer,
                        const char *scene,
                        const struct hl_scene_load_options *options,
                        struct hl_scene_load *out);

// Fills in `out`. Any thread.
hl_status hl_scene_load_get_info(struct hl_scene_load load, struct hl_scene_load_info *out);

// Lets a held scene be revealed. Any thread.
hl_status hl_scene_load_activate(struct hl_scene_load load);

// Cancels a load that has not ended. Any thread.
hl_status hl_scene_load_cancel(struct hl_scene_load load);

// Raises or lowers the priority of the load of a group, unless that has ended. Engine thread.
hl_status hl_set_scene_priority(struct hl_streamer streamer, uint64_t group, int16_t priority);

// Sets how the scenes that are loaded from now on have their textures and meshes: `no_mips`, `max_size`,
// `keep_16_bits` and `no_streaming`. Null for the defaults. What an engine's loader names, and a picture that is only
// preloaded or a `$asset`, keep their own. Engine thread.
hl_status hl_set_scene_asset_options(struct hl_streamer streamer,
                                     const struct hl_asset_options *options);

// Sets whether an added group outlives scene changes. Engine thread.
hl_status hl_set_persistent(struct hl_streamer streamer, uint64_t group, bool persistent);

// Takes a group out, or cancels its load. Engine thread.
hl_status hl_unload(struct hl_streamer streamer, uint64_t group);

// Fills in `out`. Engine thread.
hl_status hl_get_scene_state(struct hl_streamer streamer, struct hl_scene_state *out);

// Sets the loading screen, or none for null; the seconds for which it is up before the swap, at least;
// and a budget for while it is up, or 0. Engine thread.
hl_status hl_set_loading_scene(struct hl_streamer streamer,
                               const char *scene,
                               double delay,
                               double budget_ms);

// Keeps the loading screen up after the swap, until hl_release_loading. A scene change that fails or is
// cancelled releases it. Engine thread.
hl_status hl_hold_loading(struct hl_streamer streamer);

// Lets the loading screen go once its scene change has ended. Engine thread.
hl_status hl_release_loading(struct hl_streamer streamer);

// Tells whether the loading screen is drawn over a group, which then gets no input but releases. Engine thread.
hl_status hl_is_covered(struct hl_streamer streamer,
                        uint64_t group,
                        bool *out);

// Brings in a scene's assets at low priority, and keeps them until it is entered. Engine thread.
hl_status hl_preload_scene(struct hl_streamer streamer, const char *scene);

// Gives exactly 1 when the scene is in, and 0 if it was not asked for. If the preload has failed, so does
// this call, with that error. Engine thread.
hl_status hl_get_preload_progress(struct hl_streamer streamer,
                                  const char *scene,
                                  double *out);

// Stops a preload. Engine thread.
hl_status hl_cancel_preload(struct hl_streamer streamer, const char *scene);

// Begins the load of an entity's SceneLoader if need be, perhaps activates it, and gives it. `out` is
// yours. Engine thread.
hl_status hl_scene_loader_begin(struct hl_streamer streamer,
                                uint64_t group,
                                uint32_t index,
                                bool activate,
                                struct hl_scene_load *out);

// Begins a scope, in which this thread can load and make assets at once while their uploads are only
// recorded. Scopes nest. It is yours until hl_scope_end. Any thread.
hl_status hl_scope_begin(struct hl_streamer streamer,
                         struct hl_scope *out);

// Ends a scope. The outermost hands what is recorded to the pumps. The scope's thread.
hl_status hl_scope_end(struct hl_scope scope);

// Hands what is recorded so far to the pumps. The scope's thread.
hl_status hl_scope_commit(struct hl_scope scope);

// Tells whether the caller is inside a scope. Any thread.
hl_status hl_is_async_thread(struct hl_streamer streamer, bool *out);

// Uploads now all that scopes have recorded, whatever the budget. Engine thread.
hl_status hl_flush(struct hl_streamer streamer);

// Reads and decodes an asset now. `options` may be null. `out` is yours. The scope's thread.
hl_status hl_scope_load(struct hl_scope scope,
                        const char *path,
                        const struct hl_asset_options *options,
                        struct hl_asset *out);

// Makes a texture, with mips, of sRGB RGBA8 pixels from the top row down. `name` is for reports. `out`
// is yours. The scope's thread.
hl_status hl_scope_create_picture(struct hl_scope scope,
                                  const char *name,
                                  uint32_t width,
                                  uint32_t height,
                                  const uint8_t *pixels,
                                  struct hl_asset *out);

// Makes a texture of the `data` of `texture`, in any format that the uploader takes. `name` is for reports.
// `out` is yours. The scope's thread.
hl_status hl_scope_create_texture(struct hl_scope scope,
                                  const char *name,
                                  const struct hl_texture *texture,
                                  struct hl_asset *out);

// Makes a mesh. `name` is for reports. `out` is yours. The scope's thread.
hl_status hl_scope_create_mesh(struct hl_scope scope,
                               const char *name,
                               const struct hl_mesh_data *data,
                               struct hl_asset *out);

// Inside `list`: adds the name of a file or a folder, without the folder that it is in.
hl_status hl_listing_add(struct hl_listing listing, const char *name);

// Gives the priority of a read that has not ended. Higher is sooner. Any thread.
hl_status hl_read_get_priority(struct hl_read read, int16_t *out);

// Ends a read with the file, which is copied. The handle is then gone. Any thread.
hl_status hl_read_finish(struct hl_read read, const uint8_t *data, size_t size);

// Like hl_read_finish, with no copy. `data` must stay as it is until `destroy` is called with `user`: perhaps
// before this returns, and for music or plain bytes only when the asset and its streams are gone. Any thread.
hl_status hl_read_finish_owned(struct hl_read read,
                               const uint8_t *data,
                               size_t size,
                               void *user,
                               void (*destroy)(void *user));

// Ends a read with an hl_status and a message, which may be null. After HL_ERROR_NOT_FOUND the roots
// are tried. The handle is then gone. Any thread.
hl_status hl_read_fail(struct hl_read read,
                       uint32_t status,
                       const char *message);

// Makes a streamer, whose engine thread is the caller. `options` may be null. It is yours until
// hl_streamer_destroy. Any thread.
hl_status hl_streamer_create(const struct hl_streamer_options *options, struct hl_streamer *out);

// Ends all loads, tasks and scopes, releases all its handles, and destroys every value and GPU object.
// The host is told nothing more. It blocks until the callbacks and calls that are under way on other
// threads have returned, and no callback runs after it. For those, the streamer's handles are stale from
// the start, and posts are destroyed without having run. Engine thread.
hl_status hl_streamer_destroy(struct hl_streamer streamer);

// Does one frame's work, within the budget. Engine thread.
hl_status hl_pump(struct hl_streamer streamer);

// Fills in `out`. Engine thread.
hl_status hl_get_stats(struct hl_streamer streamer, struct hl_stats *out);

// Fills in `out` with one of the events of the last pump. Engine thread.
hl_status hl_get_event(struct hl_streamer streamer, uint32_t index, struct hl_event *out);

// Sets the milliseconds that a pump may take. Default: 4. INFINITY is unlimited. Any thread.
hl_status hl_set_budget(struct hl_streamer streamer, double milliseconds);

// Sets the number of workers. Default: one for each core, the last of which works only while the engine
// thread leaves its core idle. With 0 the pump decodes. Any thread.
hl_status hl_set_workers(struct hl_streamer streamer,
                         uint16_t count);

// With this off, a load on the engine thread blocks until it has ended. Any thread.
hl_status hl_set_async_loading(struct hl_streamer streamer, bool on);

// Sets the bytes that unused assets may keep. Default: 512 MiB. Any thread.
hl_status hl_set_cache_limit(struct hl_streamer streamer, uint64_t bytes);

// Has the next pumps evict every unused asset. Any thread.
hl_status hl_clear_cache(struct hl_streamer streamer);

// Loads again what was made from a file, and swaps it in behind the same handles. Any thread.
hl_status hl_reload(struct hl_streamer streamer, const char *path);

// With `hot_reload`, fails once for each thing that has gone wrong in watching the folders, such as a root
// that is gone. Call it until it succeeds. Watching goes on where it can. Engine thread.
hl_status hl_check_watch(struct hl_streamer streamer);

// Turns streaming on for good. What is loaded from now on is ready at its coarsest level, and sharpens
// with HL_EVENT_SWAPPED. What has `keep_data` does not stream. Any thread.
hl_status hl_start_streaming(struct hl_streamer streamer);

// Sets the most bytes that textures and meshes may take on the GPU, or no limit for 0. A budget turns
// streaming on. Any thread.
hl_status hl_set_gpu_budget(struct hl_streamer streamer,
                            uint64_t bytes);

// Says how much detail this handle and its clones want; null for all of it, as a load does at first.
// An asset gets the most that anyone wants. Any thread.
hl_status hl_asset_set_want(struct hl_asset asset,
                            const struct hl_want *want);

// As hl_asset_set_want, for all the loads of a batch. Any thread.
hl_status hl_batch_set_want(struct hl_batch batch, const struct hl_want *want);

// Fills in `out`. Any thread.
hl_status hl_asset_get_detail(struct hl_asset asset, struct hl_detail *out);

// Says that the view has jumped, so that detail which is no longer wanted gives way at once. It is for a
// game that states its wants itself. Any thread.
hl_status hl_note_camera_cut(struct hl_streamer streamer);

// Sets the height of the viewers' screen in pixels, and their vertical field of view in radians, which
// decide how much detail scenes want. Default: 1080 pixels and 60 degrees. Engine thread.
hl_status hl_set_screen(struct hl_streamer streamer,
                        float height,
                        float field_of_view);

// Sets whether the loading screen stays until the first view is sharp. Default: no. Engine thread.
hl_status hl_set_wait_for_detail(struct hl_streamer streamer, bool wait);

// Fills in `out`. Engine thread.
hl_status hl_get_gpu_memory(struct hl_streamer streamer, struct hl_gpu_memory *out);

// Fills in the first of the `capacity` structs at `out`, each of which has its `size` set, with the
// largest holders of GPU memory. `count` is how many that were. Engine thread.
hl_status hl_get_gpu_holders(struct hl_streamer streamer,
                             struct hl_gpu_holder *out,
                             size_t capacity,
                             size_t *count);

// Says that the graphics device is lost. Loads that need it fail with HL_ERROR_DEVICE_LOST, and every
// `gpu` field is 0, until hl_replace_uploader. Any thread.
hl_status hl_note_device_lost(struct hl_streamer streamer);

// Goes on with another uploader. All that is in use is loaded again, and comes back behind its handles
// with HL_EVENT_SWAPPED. The old objects are still destroyed through the old uploader, so its `user`
// must outlive the streamer too. Engine thread.
hl_status hl_replace_uploader(struct hl_streamer streamer,
                              const struct hl_uploader *uploader);

// Gives up an asset, a batch, a task, a scene load or a built scene, by its `id`. Any thread.
hl_status hl_release(uint64_t id);

// The HL_VERSION of the library that is linked. It must be at least that of the header. Any thread.
uint32_t hl_version(void);

// Adds a zone, which lasts until hl_remove_zone. Engine thread.
hl_status hl_add_zone(struct hl_streamer streamer,
                      const struct hl_zone_options *options,
                      struct hl_zone *out);

// Removes a zone, and takes its scene out. Engine thread.
hl_status hl_remove_zone(struct hl_streamer streamer, struct hl_zone zone);

// Moves a zone, and has the host `place` what it has loaded. Engine thread.
hl_status hl_move_zone(struct hl_streamer streamer,
                       struct hl_zone zone,
                       const struct hl_transform *transform);

// Says where an entity is now, as the 16 numbers of a matrix, column after column. Its zone follows it,
// and so does the detail of what it draws. Call it for the descendants too. Engine thread.
hl_status hl_move_entity(struct hl_streamer streamer,
                         uint64_t group,
                         uint32_t index,
                         const float *world);

// Moves the world's origin to what is now this position, and has the host `place` every group. From then
// on all positions are relative to the new origin. Engine thread.
hl_status hl_move_origin(struct hl_streamer streamer,
                         double x,
                         double y,
                         double z);

// Says where the viewers are now. Engine thread.
hl_status hl_set_viewers(struct hl_streamer streamer,
                         const struct hl_viewer *viewers,
                         size_t count);

// Fills in `out` for the zones around a place, which load only if a viewer is near. Engine thread.
hl_status hl_get_zone_progress(struct hl_streamer streamer,
                               float x,
                               float y,
                               float z,
                               struct hl_zone_progress *out);

// Sets whether the loading screen waits for the zones around the viewers, as it does by default. Engine thread.
hl_status hl_set_wait_for_zones(struct hl_streamer streamer,
                                bool wait);

// Gives the load of a zone's scene, which has its stage, progress, group and error; or 0 while no viewer has
// brought it in. `out` is yours. Engine thread.
hl_status hl_get_zone_load(struct hl_streamer streamer,
                           struct hl_zone zone,
                           struct hl_scene_load *out);

// The same for the StreamingZone of an entity. Engine thread.
hl_status hl_get_entity_zone_load(struct hl_streamer streamer,
                                  uint64_t group,
                                  uint32_t index,
                                  struct hl_scene_load *out);

// Sets how many seconds ahead of a moving viewer zones are loaded. Engine thread.
hl_status hl_set_look_ahead(struct hl_streamer streamer, double seconds);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* HITCHLESS_H */
