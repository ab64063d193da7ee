//! Where each agent lists its MCP servers, and how one entry there is changed.
