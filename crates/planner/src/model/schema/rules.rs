//! A schema's CEL rules. One that needs a function of Kubernetes' own is left to the server.

use std::collections::HashMap;

use cel::{Context, Program};
use serde_json::Value;

use super::Fault;
use crate::model::memo::Memo;

/// The parser descends once for each level of nesting, which a rule of this length cannot have too many of.
const LONGEST_RULE: usize = 1024;

pub fn faults(schema: &Value, path: &str, value: &Value, old: Option<&Value>) -> Vec<Fault> {
    let broken = |rule: &Value| {
        let text = rule["rule"].as_str()?;
        let is_transition = text.contains("oldSelf");
        // Kubernetes spells a dash in a field's name as `__dash__`.
        let is_readable = text.len() <= LONGEST_RULE && !text.contains("__") && rule["optionalOldSelf"] != true;
        if !is_readable || (is_transition && old.is_none()) || value.to_string().contains("${") {
            return None;
        }
        let problem = match rule["message"].as_str() {
            _ if text.replace(' ', "") == "self==oldSelf" => "cannot be changed".to_owned(),
            Some(message) => format!("breaks a rule: {}", message.trim_end_matches('.')),
            None => format!("breaks the rule {text}"),
        };
        let fix = if is_transition { "Put it back as it was." } else { "Correct the value." };
        is_false(text, value, old).then(|| Fault::new(path, problem, fix))
    };
    schema["x-kubernetes-validations"].as_array().into_iter().flatten().filter_map(broken).collect()
}

fn is_false(rule: &str, value: &Value, old: Option<&Value>) -> bool {
    static PROGRAMS: Memo<Option<Program>> = Memo::new();
    thread_local!(static FUNCTIONS: Context<'static, 'static> = Context::default());
    let is_shallow = rule.matches(['(', '[', '{', '?']).count() <= 64;
    let program = PROGRAMS.get(rule, |rule| is_shallow.then(|| Program::compile(rule).ok()).flatten());
    let Some(program) = Option::as_ref(&program) else { return false };
    FUNCTIONS.with(|functions| {
        let mut context = functions.new_inner_scope();
        context.add_variable_from_value("self", to_cel(value));
        old.inspect(|old| context.add_variable_from_value("oldSelf", to_cel(old)));
        matches!(program.execute(&context), Ok(cel::Value::Bool(false)))
    })
}

fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), Into::into),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => Vec::from_iter(items.iter().map(to_cel)).into(),
        Value::Object(map) => HashMap::<_, _>::from_iter(map.iter().map(|(key, it)| (key.clone(), to_cel(it)))).into(),
    }
}
