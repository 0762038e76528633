#include "game.hpp"

namespace {

// A triangle with one of everything.
const char* const RICH = R"({"asset": {"version": "2.0"}, "extras": {"top": 1},
    "extensionsUsed": ["KHR_texture_transform", "KHR_materials_sheen", "KHR_materials_variants", "KHR_lights_punctual",
                       "EXT_mesh_gpu_instancing", "KHR_node_visibility", "KHR_animation_pointer"],
    "extensionsRequired": ["KHR_texture_transform"],
    "extensions": {"KHR_materials_variants": {"variants": [{"name": "new"}, {"name": "worn"}]},
        "KHR_lights_punctual": {"lights": [{"name": "torch", "type": "spot", "color": [1, 0.5, 0], "intensity": 3, "range": 9,
            "spot": {"innerConeAngle": 0.25, "outerConeAngle": 0.5}}, {"type": "directional", "extras": [2]}]}},
    "scene": 1, "scenes": [{"name": "spare", "nodes": [3], "extras": 3}, {"name": "main", "nodes": [0]}],
    "nodes": [{"name": "body", "mesh": 0, "skin": 0, "weights": [0.75], "children": [1, 2], "extras": {"hp": 5}},
        {"name": "bone", "extensions": {"KHR_node_visibility": {"visible": false}}},
        {"name": "eye", "camera": 0, "extensions": {"KHR_lights_punctual": {"light": 0}}},
        {"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 0, "_HEAT": 1}}}}],
    "meshes": [{"name": "hull", "weights": [0.5], "extras": {"targetNames": ["bent"]}, "primitives": [{"material": 0,
        "attributes": {"POSITION": 0, "TEXCOORD_0": 2, "TEXCOORD_1": 2, "_HEAT": 1}, "targets": [{"POSITION": 0}], "extras": 4,
        "extensions": {"KHR_materials_variants": {"mappings": [{"material": 1, "variants": [1]}]}}}]}],
    "materials": [{"name": "paint", "extras": 6, "pbrMetallicRoughness": {"baseColorTexture": {"index": 0, "texCoord": 1,
            "extensions": {"KHR_texture_transform": {"offset": [0.5, 0.25], "rotation": 1.5707964, "scale": [2, 3]}}}},
        "extensions": {"KHR_materials_sheen": {"sheenRoughnessFactor": 0.5, "sheenColorTexture": {"index": 0}}}}, {"name": "rust"}],
    "textures": [{"source": 0, "sampler": 0}], "images": [{"name": "flag", "uri": "a.tga"}, {"uri": "unused.tga"}],
    "samplers": [{"magFilter": 9728, "minFilter": 9729, "wrapS": 33648, "wrapT": 33071}],
    "skins": [{"name": "rig", "joints": [2, 1], "skeleton": 0, "extras": 7}],
    "cameras": [{"name": "view", "type": "perspective", "perspective": {"yfov": 0.5, "znear": 0.25}},
        {"type": "orthographic", "orthographic": {"xmag": 2, "ymag": 3, "znear": 1, "zfar": 8}}],
    "animations": [{"name": "sway", "extras": 8, "samplers": [{"input": 1, "output": 0, "interpolation": "STEP"}, {"input": 1, "output": 1}],
        "channels": [{"sampler": 0, "target": {"node": 1, "path": "scale"}}, {"sampler": 1, "target": {"path": "pointer",
            "extensions": {"KHR_animation_pointer": {"pointer": "/materials/0/pbrMetallicRoughness/roughnessFactor"}}}}]}],
    "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"},
        {"bufferView": 1, "componentType": 5126, "count": 3, "type": "SCALAR"},
        {"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC2"}],
    "bufferViews": [{"buffer": 0, "byteLength": 36}, {"buffer": 0, "byteOffset": 36, "byteLength": 12}],
    "buffers": [{"uri": "rich.bin", "byteLength": 48}]})";

using Floats = std::vector<float>;
using Indices = std::vector<size_t>;

struct Rich {
    Game game;
    Asset model;

    Rich() {
        const Floats times{0, 1, 2};
        game.files["rich.gltf"] = RICH;
        game.files["rich.bin"] =
            game.files["a.bin"] + std::string(reinterpret_cast<const char*>(times.data()), 12);
        model = game->load("rich.gltf");
        model.wait();
    }
};

}  // namespace

TEST_CASE_FIXTURE(Rich, "a model has its scenes, its hierarchy and its extras") {
    const hl_model all = model.model();
    CHECK(std::vector{all.scene_count, all.variant_count, all.image_count, all.skin_count,
                      all.animation_count, all.camera_count,
                      all.light_count} == std::vector<uint32_t>{2, 2, 2, 1, 1, 2, 2});
    CHECK((all.default_scene == 1 && all.extras == R"({"top":1})"s &&
           all.extensions_required == "KHR_texture_transform"s));
    CHECK(doctest::String(all.extensions) == doctest::Contains("KHR_lights_punctual"));
    const hl_model_scene spare = model.model_scene(0);
    CHECK((spare.name == "spare"s && list(spare.roots, spare.root_count) == Indices{3} &&
           spare.extras == "3"s));
    const hl_node body = model.node(0), bone = model.node(1), eye = model.node(2);
    CHECK((list(body.children, body.child_count) == Indices{1, 2} && body.extras == R"({"hp":5})"s));
    CHECK(
        (body.skin == 0 && body.camera == -1 && eye.camera == 0 && eye.light == 0 && eye.extras == nullptr));
    CHECK(
        (bone.is_invisible && !body.is_invisible && bone.children == nullptr && bone.extensions != nullptr));
}

TEST_CASE_FIXTURE(Rich, "a node has its instances, with their own attributes") {
    const hl_node node = model.node(3);
    REQUIRE((node.instance_count == 3 && node.instance_attribute_count == 1 &&
             model.node(0).instance_count == 0));
    CHECK((node.instances[1].position[0] == 1 && node.instances[2].position[1] == 1 &&
           node.instances[2].scale[2] == 1));
    const hl_values heat = model.instance_attribute(3, 0);
    CHECK((heat.name == "_HEAT"s && heat.attribute == -1 &&
           list(heat.values, heat.value_count) == Floats{0, 1, 2}));
}

TEST_CASE_FIXTURE(Rich, "a mesh has its name, all its attributes, its morph targets and its variants") {
    const hl_mesh mesh = model.mesh(0);
    CHECK((mesh.name == "hull"s && mesh.extras == R"({"targetNames":["bent"]})"s));
    CHECK((list(mesh.weights, mesh.weight_count) == Floats{0.5} && model.node(0).weights[0] == 0.75F));
    const hl_primitive primitive = model.primitive();
    CHECK((primitive.morph_target_count == 1 && primitive.stored_vertices == 3 && primitive.extras == "4"s));
    std::map<std::string, hl_values> attributes;
    for (uint32_t at = 0; at < primitive.attribute_count; at++)
        attributes[model.attribute(0, 0, at).name] = model.attribute(0, 0, at);
    CHECK(attributes.at("TEXCOORD_1").offset == primitive.offsets[HL_ATTRIBUTE_TEXCOORD_1]);
    const hl_values heat = attributes.at("_HEAT");
    CHECK(game.gpu.at(primitive.vertex_gpu).substr(primitive.stride + heat.offset, 4) == "\0\0\x80\x3f"s);
    CHECK((heat.components == 1 && heat.values[2] == 2));

    const hl_morph_target target = model.morph_target(0, 0, 0);
    CHECK((target.offsets[HL_ATTRIBUTE_POSITION][3] == 1 && target.offsets[HL_ATTRIBUTE_COLOR] == nullptr));
    CHECK(model.morph_attribute(0, 0, 0, 0).values == target.offsets[HL_ATTRIBUTE_POSITION]);
    CHECK((model.variant_name(1) == "worn"s && model.variant_material(0, 0, 1) == 1 &&
           model.variant_material(0, 0, 0) == 0));
}

TEST_CASE_FIXTURE(Rich, "a material has its samplers, its UV transforms and its extensions") {
    const hl_texture_slot color = model.texture_slot(0, HL_SLOT_BASE_COLOR);
    const auto& [mag, min, mip, wrap] = color.sampler;
    CHECK((mag == HL_FILTER_NEAREST && min == HL_FILTER_LINEAR && mip == HL_FILTER_NONE));
    CHECK((wrap[0] == HL_WRAP_MIRROR && wrap[1] == HL_WRAP_CLAMP && color.tex_coord == 1 &&
           color.uv_scale[1] == 3));
    // A quarter turn takes u to -v, and v to u.
    const auto& [u, v, offset] = color.uv_matrix;
    CHECK((u[1] == -2 && v[0] == 3 && std::abs(u[0]) < 1e-6 && offset[0] == 0.5F && offset[1] == 0.25F));

    const hl_material material = model.material(0);
    CHECK((material.extension_texture_count == 1 && material.extras == "6"s && material.shader == nullptr));
    CHECK(doctest::String(material.extensions) == doctest::Contains(R"("sheenRoughnessFactor":0.5)"));
    CHECK(model.texture_slot(0, HL_SLOT_EXTENSIONS).name == "KHR_materials_sheen.sheenColorTexture"s);
    CHECK(model.material_texture(0, HL_SLOT_EXTENSIONS).texture().width == 2);
    CHECK(
        (model.image(0).name == "flag"s && model.image_texture(0).is_ready() && !model.image(1).has_texture));
}

TEST_CASE_FIXTURE(Rich, "a model has its skins, animations, cameras and lights") {
    const hl_skin skin = model.skin(0);
    CHECK(
        (skin.name == "rig"s && skin.skeleton == 0 && list(skin.joints, skin.joint_count) == Indices{2, 1}));
    CHECK((skin.inverse_bind_matrices[16 + 15] == 1 && skin.extras == "7"s));
    const hl_animation sway = model.animation(0);
    CHECK((sway.name == "sway"s && sway.duration == 2 && sway.channel_count == 2 && sway.extras == "8"s));
    const hl_channel scale = model.channel(0, 0), roughness = model.channel(0, 1);
    CHECK((scale.node == 1 && scale.property == HL_PROPERTY_SCALE &&
           scale.interpolation == HL_INTERPOLATION_STEP));
    CHECK((list(scale.times, scale.key_count) == Floats{0, 1, 2} && scale.value_count == 9 &&
           scale.values[3] == 1));
    CHECK((roughness.property == HL_PROPERTY_POINTER && roughness.interpolation == HL_INTERPOLATION_LINEAR));
    CHECK(roughness.pointer == "/materials/0/pbrMetallicRoughness/roughnessFactor"s);

    const hl_camera view = model.camera(0), flat = model.camera(1);
    CHECK((view.name == "view"s && view.y_fov == 0.5F && view.near_distance == 0.25F &&
           std::isinf(view.far_distance)));
    CHECK((flat.is_orthographic && flat.half_width == 2 && flat.half_height == 3 && flat.far_distance == 8));
    const hl_light torch = model.light(0), sun = model.light(1);
    CHECK(
        (torch.kind == HL_LIGHT_SPOT && torch.color[1] == 0.5F && torch.intensity == 3 && torch.range == 9));
    CHECK((torch.inner_angle == 0.25F && torch.outer_angle == 0.5F && sun.kind == HL_LIGHT_DIRECTIONAL &&
           sun.extras == "[2]"s));
}

TEST_CASE_FIXTURE(Rich, "an index that is out of range is a named error") {
    const std::function<void()> calls[] = {[&] { model.model_scene(2); },
                                           [&] { model.mesh(1); },
                                           [&] { model.skin(1); },
                                           [&] { model.channel(0, 2); },
                                           [&] { model.morph_target(0, 0, 1); },
                                           [&] { model.attribute(0, 0, 99); },
                                           [&] { model.variant_material(0, 0, 2); },
                                           [&] { model.texture_slot(0, HL_SLOT_NORMAL); },
                                           [&] { model.texture_slot(0, HL_SLOT_EXTENSIONS + 1); },
                                           [&] { model.image_texture(1); },
                                           [&] { model.light(2); },
                                           [&] { model.instance_attribute(0, 0); }};
    for (const auto& call : calls) CHECK(status_of(call) == HL_ERROR_BAD_ARGUMENT);
}

TEST_CASE_FIXTURE(Rich, "a scene host gets each node of a model, the hidden ones too") {
    std::vector<std::string> seen;
    game.on_spawn = [&](const hl_entity& it) {
        const bool is_hidden = it.hidden_node >= 0;
        const Asset own = Asset::share(is_hidden ? it.hidden_model : it.model);
        const hl_node node = own.node(is_hidden ? it.hidden_node : it.model_node);
        seen.push_back((is_hidden ? "hidden "s : ""s) +
                       (node.light < 0 ? node.name : own.light(node.light).name));
    };
    game->load_scene("rich.gltf", HL_SCENE_BLOCKING);
    CHECK(seen == std::vector{"body"s, "hidden bone"s, "torch"s});
}

TEST_CASE_FIXTURE(Rich,
                  "names last as long as their asset, through other calls, other handles and a reload") {
    std::vector<hl_node> nodes;
    for (uint32_t at = 0; at < 3; at++) nodes.push_back(game->load("rich.gltf").node(at));
    const hl_material material = model.material(0);
    std::string& file = game.files["rich.gltf"];
    file.replace(file.find("paint"), 5, "gloss");
    game->reload("rich.gltf");
    game.frames();
    CHECK((model.material(0).name == "gloss"s && material.name == "paint"s));
    CHECK((nodes[0].name == "body"s && nodes[1].name == "bone"s && nodes[0].extras == R"({"hp":5})"s));
}

TEST_CASE("the wrapper's text outlives its asset and its streamer") {
    std::vector<WithText<hl_asset_info>> infos;
    std::optional<WithText<hl_scene_load_info>> scene;
    {
        Game game;
        for (const char* path : {"one.tga", "two.tga"}) {
            const Asset gone = game->load(path);
            game.frames();
            infos.push_back(gone.info());
            const hl_asset_info plain = gone.info();
            CHECK((gone.info().path == std::string(path) && std::string(plain.error) == infos.back().error));
        }
        scene = game->load_scene("gone.scene.json", HL_SCENE_BLOCKING).info();
    }
    CHECK((infos[0].error == "one.tga: no such file"s && infos[1].error == "two.tga: no such file"s));
    CHECK((infos[0].path == "one.tga"s && infos[0].warnings == ""s &&
           scene->error == "gone.scene.json: no such file"s));
}

TEST_CASE("a shader, plain bytes and a terrain can be read") {
    Game game;
    game.files["a.wgsl"] = "@compute @workgroup_size(1) fn one() {} @compute @workgroup_size(1) fn two() {}";
    game.files["a.r16"] = std::string(size_t{2} * 9 * 9, '\377');
    game->set_async_loading(false);
    const Asset shader = game->load("a.wgsl");
    CHECK((shader.info().asset_type == HL_TYPE_SHADER && shader.shader().entry_points == "one\ntwo"s));
    CHECK(shader.shader().source == game.files["a.wgsl"]);

    auto options = make<hl_asset_options>();
    auto ground = make<hl_terrain_options>();
    ground.extent[0] = ground.extent[1] = ground.extent[2] = 4;
    options.terrain = &ground;
    const hl_terrain terrain = game->load("a.r16", options).terrain();
    CHECK((terrain.samples[0] == 9 && terrain.bounds[1][0] == 2 && terrain.bounds[1][1] == 4));

    options.asset_type = HL_TYPE_BYTES;
    const Asset file = game->load("a.tga", options);
    CHECK(std::string(file.bytes().data, file.bytes().data + file.bytes().data_size) == game.files["a.tga"]);
    options.asset_type = 99;
    CHECK(status_of([&] { (void)game->load("a.tga", options); }) == HL_ERROR_BAD_ARGUMENT);
}

TEST_CASE("music streams, loops and seeks, and its stream outlives its streamer") {
    MusicStream stream;
    {
        Game game;
        auto options = make<hl_asset_options>();
        options.asset_type = HL_TYPE_MUSIC;
        const Asset music = game->load("a.wav", options);
        music.wait();
        CHECK(
            (music.music().sample_rate == 8000 && music.music().frames == 2 && music.music().speakers == 4));
        stream = music.open_music();
        const auto next = [&](size_t frames) {
            Floats samples(frames);
            size_t filled = 0;
            game.until(
                [&] { return (filled += stream.read(samples.data() + filled, frames - filled)) == frames; });
            return samples;
        };
        stream.set_loop();
        CHECK(next(5) == Floats{0.5, -0.5, 0.5, -0.5, 0.5});
        stream.seek(1);
        CHECK((stream.state().position == 1 && next(1) == Floats{-0.5} && !stream.state().is_finished));
    }
    stream.stop();
    float sample = 0;
    CHECK((stream.state().is_finished && stream.read(&sample, 1) == 0 &&
           hl_music_read(nullptr, &sample, 1) == 0));
    CHECK(hl_music_seek(nullptr, 0) == HL_ERROR_BAD_ARGUMENT);
}
