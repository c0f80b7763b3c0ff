//! Which hosts are this machine.

use std::net::IpAddr;

/// `host` is as in a URL, without its port.
pub(crate) fn is_loopback(host: &str) -> bool {
    let address = || host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address().is_ok_and(|it| it.is_loopback())
}
