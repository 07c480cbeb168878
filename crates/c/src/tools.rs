//! Tool calls.

use std::ffi::c_char;
use std::mem;

use maskwright::{Grammar, Reasoning, ToolChoice, ToolFormat, Tools};

use crate::arguments::{given, terminated, text, unknown_constant};
use crate::grammar::{mw_grammar, with_options};
use crate::options::{key_order, mw_grammar_options};
use crate::status::{Result, free, handle, mw_status, status};

/// The tools of one request, and how they may be called.
pub struct mw_tools(pub(crate) Tools);

/// The markers around a model's reasoning, tool calls and answer.
pub struct mw_tool_format(pub(crate) ToolFormat);

/// The model may call tools, or answer.
pub const MW_TOOL_CHOICE_AUTO: u32 = 0;
/// It must call a tool, and write nothing else.
pub const MW_TOOL_CHOICE_REQUIRED: u32 = 1;
/// It must answer without a call.
pub const MW_TOOL_CHOICE_NONE: u32 = 2;

/// The output does not start with reasoning.
pub const MW_REASONING_OFF: u32 = 0;
/// It may.
pub const MW_REASONING_OPTIONAL: u32 = 1;
/// It must.
pub const MW_REASONING_REQUIRED: u32 = 2;
/// The prompt ends with the opening marker, so the output starts inside the reasoning.
pub const MW_REASONING_BEGUN: u32 = 3;

fn update(tools: Option<&mut mw_tools>, change: impl FnOnce(Tools) -> Tools) -> Result<()> {
    let tools = &mut given(tools, "tools")?.0;
    *tools = change(mem::replace(tools, Tools::new("")));
    Ok(())
}

/// A built-in format, such as "hermes", "llama3" or "mistral".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_tool_format_named(name: *const c_char) -> Option<Box<mw_tool_format>> {
    // SAFETY: the caller vouches for the name.
    handle(|| Ok(mw_tool_format(ToolFormat::named(unsafe { terminated(name, "name") }?)?)))
}

/// A format from the text of its file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_tool_format_from_json(
    json: *const c_char,
    length: usize,
) -> Option<Box<mw_tool_format>> {
    // SAFETY: the caller vouches for the text.
    handle(|| Ok(mw_tool_format(ToolFormat::from_json(unsafe { text(json, length, "json") }?)?)))
}

/// Frees a format.
#[unsafe(no_mangle)]
pub extern "C" fn mw_tool_format_free(format: Option<Box<mw_tool_format>>) {
    free(format)
}

/// `json` is the `tools` of OpenAI, Anthropic, MCP or Gemini, or a request or result that has that
/// field. `mw_grammar_from_tools` checks it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_tools_new(json: *const c_char, length: usize) -> Option<Box<mw_tools>> {
    // SAFETY: the caller vouches for the text.
    handle(|| Ok(mw_tools(Tools::new(unsafe { text(json, length, "json") }?))))
}

/// Whether a tool is called: an MW_TOOL_CHOICE_*. Default: auto.
#[unsafe(no_mangle)]
pub extern "C" fn mw_tools_set_choice(tools: Option<&mut mw_tools>, choice: u32) -> mw_status {
    status(|| {
        let choice = match choice {
            MW_TOOL_CHOICE_AUTO => ToolChoice::Auto,
            MW_TOOL_CHOICE_REQUIRED => ToolChoice::Required,
            MW_TOOL_CHOICE_NONE => ToolChoice::None,
            other => return Err(unknown_constant(other, "MW_TOOL_CHOICE_")),
        };
        update(tools, |tools| tools.choice(choice))
    })
}

/// The model must call this tool, once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_tools_set_named_choice(
    tools: Option<&mut mw_tools>,
    name: *const c_char,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for the name.
        let name = unsafe { terminated(name, "name") }?;
        update(tools, |tools| tools.choice(ToolChoice::Named(name.into())))
    })
}

/// The choice as a request's `tool_choice`, or Gemini's `toolConfig`. `mw_grammar_from_tools` checks
/// it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_tools_set_choice_json(
    tools: Option<&mut mw_tools>,
    json: *const c_char,
    length: usize,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for the text.
        let json = unsafe { text(json, length, "json") }?;
        update(tools, |tools| tools.choice_json(json))
    })
}

/// Allows more than one call. Default: on.
#[unsafe(no_mangle)]
pub extern "C" fn mw_tools_set_parallel(tools: Option<&mut mw_tools>, parallel: bool) -> mw_status {
    status(|| update(tools, |tools| tools.parallel(parallel)))
}

/// Whether reasoning comes first: an MW_REASONING_*. Default: off.
#[unsafe(no_mangle)]
pub extern "C" fn mw_tools_set_reasoning(
    tools: Option<&mut mw_tools>,
    reasoning: u32,
) -> mw_status {
    status(|| {
        let reasoning = match reasoning {
            MW_REASONING_OFF => Reasoning::Off,
            MW_REASONING_OPTIONAL => Reasoning::Optional,
            MW_REASONING_REQUIRED => Reasoning::Required,
            MW_REASONING_BEGUN => Reasoning::Begun,
            other => return Err(unknown_constant(other, "MW_REASONING_")),
        };
        update(tools, |tools| tools.reasoning(reasoning))
    })
}

/// Ends the reasoning after at most this many tokens. Default: no cap.
#[unsafe(no_mangle)]
pub extern "C" fn mw_tools_set_reasoning_tokens(
    tools: Option<&mut mw_tools>,
    most: u32,
) -> mw_status {
    status(|| update(tools, |tools| tools.reasoning_tokens(most)))
}

/// A JSON Schema for the answer. The output is then calls or that JSON, with no free text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_tools_set_response_schema(
    tools: Option<&mut mw_tools>,
    schema: *const c_char,
    length: usize,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for the text.
        let schema = unsafe { text(schema, length, "schema") }?;
        update(tools, |tools| tools.response_schema(schema))
    })
}

/// The order of the keys in arguments: an MW_KEY_ORDER_*. Default: any.
#[unsafe(no_mangle)]
pub extern "C" fn mw_tools_set_argument_order(
    tools: Option<&mut mw_tools>,
    order: u32,
) -> mw_status {
    status(|| {
        let order = key_order(order)?;
        update(tools, |tools| tools.argument_order(order))
    })
}

/// Frees tools.
#[unsafe(no_mangle)]
pub extern "C" fn mw_tools_free(tools: Option<Box<mw_tools>>) {
    free(tools)
}

/// One turn of a model that has these tools and writes in this format.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_from_tools(
    tools: Option<&mw_tools>,
    format: Option<&mw_tool_format>,
    options: Option<&mw_grammar_options>,
) -> Option<Box<mw_grammar>> {
    with_options(options, |options| {
        let (tools, format) = (given(tools, "tools")?, given(format, "format")?);
        Ok(Grammar::from_tools_with(&tools.0, &format.0, options)?)
    })
}
