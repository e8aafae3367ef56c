"""The only connections that the service makes: URL fetches and webhooks."""
