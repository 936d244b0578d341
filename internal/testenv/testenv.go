// Package testenv keeps tests away from the machine's own clusters, credentials and metadata service.
package testenv

import (
	"os"
	"strings"
	"testing"
)

// Isolated returns the variables under which the AWS SDK and client-go reach only
// loopback. Nothing listens on port 1, so a test that wants answers overrides the endpoint.
func Isolated() map[string]string {
	return map[string]string{
		"KUBECONFIG":                  os.DevNull,
		"AWS_CONFIG_FILE":             os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_EC2_METADATA_DISABLED":   "true",
		"AWS_ENDPOINT_URL":            "http://127.0.0.1:1",
		// Go sends all but loopback through a proxy, so a client that overlooks the endpoint still goes nowhere.
		"HTTPS_PROXY":           "http://127.0.0.1:1",
		"HTTP_PROXY":            "http://127.0.0.1:1",
		"AWS_ACCESS_KEY_ID":     "test",
		"AWS_SECRET_ACCESS_KEY": "test",
	}
}

// Isolate sets those variables for a test, and blanks the others that could lead elsewhere.
func Isolate(t *testing.T) {
	t.Helper()
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "KUBERNETES_") ||
			strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			t.Setenv(name, "")
		}
	}
	for name, value := range Isolated() {
		t.Setenv(name, value)
	}
}
