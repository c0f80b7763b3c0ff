//! What takes a real process or socket. This program runs itself as the server.
//!
//! `cargo test --test process -- memory:: --include-ignored --nocapture` measures memory.
#![allow(
    deprecated,
    reason = "the conformance example uses sampling, roots and logging"
)]

#[path = "../../examples/conformance/content.rs"]
mod content;
#[path = "../../examples/conformance/input.rs"]
mod input;
#[path = "../../examples/conformance/protocol.rs"]
mod protocol;
#[path = "../wire/mod.rs"]
mod wire;

mod child;
mod conformance;
mod keys;
mod memory;
mod served;
mod sockets;
mod stdio;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

macro_rules! trials {
    ($($module:ident: $($test:ident),+;)+) => {
        [$($(Trial::test(concat!(stringify!($module), "::", stringify!($test)), || {
            $module::$test();
            Ok(())
        })),+),+]
    };
}

fn main() -> ExitCode {
    if let Ok(role) = std::env::var(served::ROLE) {
        return served::main(&role);
    }
    let everywhere = trials! {
        stdio: tools_and_their_children_cannot_touch_the_protocol,
            a_quick_function_that_blocks_or_panics_stops_nothing,
            the_end_of_input_lets_a_call_finish,
            the_process_exits_whatever_still_runs,
            lists_are_the_same_bytes_in_every_run,
            logs_hold_causes_and_no_arguments_or_secrets,
            the_command_line_explains_itself;
        sockets: a_bare_port_binds_loopback_and_flags_extend_the_guards,
            a_quick_function_that_blocks_stops_nothing_and_hears_of_a_disconnect,
            closing_the_socket_cancels_the_call,
            a_slow_sender_is_dropped_and_waiting_connections_get_their_turn,
            a_taken_port_is_reported;
        keys: secrets_in_the_environment_are_shared_and_checked;
        conformance: content_fixtures, prompt_and_resource_fixtures, asking_fixtures, protocol_fixtures;
    };
    let on_linux = trials! {
        stdio: sigterm_lets_a_call_finish;
        sockets: sigterm_ends_streams_and_lets_a_call_finish;
        keys: a_drawn_key_is_private_and_outlives_the_process, a_key_file_that_cannot_be_used_is_reported_and_left_alone;
        memory: input_over_the_limit_is_refused_under_a_memory_cap, no_tree_is_built_wherever_the_bytes_are_put;
    };
    let measurements = trials! {
        memory: a_million_calls_on_stdio, a_million_calls_beside_a_thousand_streams;
    };
    let trials = everywhere
        .into_iter()
        .chain(on_linux.map(|trial| trial.with_ignored_flag(!cfg!(target_os = "linux"))))
        .chain(measurements.map(|trial| trial.with_ignored_flag(true)));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
