//! Adds declared components to the JSON Schema of scene files.

use hitchless_formats::Value;
use serde_json::{Value as Json, json};

use super::{Components, Declaration, Key, Kind, OTHERS};

impl Components {
    /// [`SCENE_SCHEMA`](crate::SCENE_SCHEMA) with these components in it, for an editor.
    pub fn scene_schema(&self) -> String {
        let mut schema: Json =
            serde_json::from_str(crate::SCENE_SCHEMA).expect("the library's own schema is JSON");
        let all = &mut schema["definitions"]["entity"]["properties"]["components"]["properties"];
        for (name, declaration) in &self.by_name {
            all[name] = of_component(declaration);
        }
        format!("{schema:#}")
    }
}

fn of_component(declaration: &Declaration) -> Json {
    let keys = match declaration {
        Declaration::Single(kind) => return of_kind(kind),
        Declaration::Keys(keys) => keys,
    };
    let others = keys.get(OTHERS).map_or(json!(false), of_key);
    let mut schema = json!({"type": "object", "properties": {}, "additionalProperties": others});
    let mut demands = Vec::new();
    for (name, key) in keys.iter().filter(|(name, _)| *name != OTHERS) {
        schema["properties"][name] = of_key(key);
        if key.is_required {
            let ways = [name].into_iter().chain(&key.unless).map(|it| json!({"required": [it]}));
            demands.push(json!({"anyOf": ways.collect::<Vec<_>>()}));
        }
    }
    if !demands.is_empty() {
        schema["allOf"] = demands.into();
    }
    schema
}

fn of_key(key: &Key) -> Json {
    let mut schema = of_kind(&key.kind);
    if !key.about.is_empty() {
        schema["description"] = key.about.as_str().into();
    }
    if let Some(default) = &key.default {
        schema["default"] = to_json(default);
    }
    schema
}

fn of_kind(kind: &Kind) -> Json {
    match kind {
        Kind::Any => json!({}),
        Kind::Number => json!({"type": "number"}),
        Kind::Whole => json!({"type": "integer"}),
        Kind::Boolean => json!({"type": "boolean"}),
        Kind::Text | Kind::File | Kind::Scene | Kind::KeyName => json!({"type": "string"}),
        Kind::Numbers(count) => {
            json!({"type": "array", "items": {"type": "number"}, "minItems": count, "maxItems": count})
        }
        Kind::Color(_) => json!({"allOf": [{"$ref": "#/definitions/color"}]}),
        Kind::OneOf(choices) => json!({"enum": choices}),
    }
}

/// A default is never an object.
fn to_json(value: &Value) -> Json {
    match value {
        Value::Bool(flag) => json!(flag),
        Value::String(text) => json!(text),
        Value::Array(items) => items.iter().map(to_json).collect(),
        _ if let Some(whole) = value.as_i64() => json!(whole),
        _ => json!(value.as_f64()),
    }
}
