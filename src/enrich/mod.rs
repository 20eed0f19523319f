//! The GeoIP, user-agent and Community ID engines.
