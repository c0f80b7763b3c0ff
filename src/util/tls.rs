//! The cryptography behind every TLS connection that this crate opens.

/// Installs ring as the process's default provider.
pub(crate) fn choose() {
    // An error here only means that the program has already chosen a provider.
    #[allow(deprecated, reason = "ring builds in a fraction of the time of aws-lc")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}
