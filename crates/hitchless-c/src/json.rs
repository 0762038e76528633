//! Values that the library does not interpret cross the boundary as JSON.

use hitchless::Value;

pub(crate) fn to_text(value: &Value) -> String {
    json(value).to_string()
}

fn json(value: &Value) -> serde_json::Value {
    match value {
        Value::Bool(flag) => (*flag).into(),
        _ if let Some(whole) = value.as_i64() => whole.into(),
        Value::LargeUnsigned(whole) => (*whole).into(),
        Value::Number(number) => (*number).into(),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(json).collect(),
        Value::Object(members) => {
            let mut object = serde_json::Map::new();
            for (key, value) in members {
                object.insert(key.clone(), json(value));
            }
            object.into()
        }
        _ => serde_json::Value::Null,
    }
}
