// Package endtoend has only tests: real pools, the dashboard, Alertmanager and a webhook.
package endtoend
