// Package version names this build.
package version

// Number is set by the release build.
var Number = "0.1.0-dev"

// Implementation is how toolpost names itself to MCP clients and servers, as JSON.
func Implementation() []byte { return []byte(`{"name":"toolpost","version":"` + Number + `"}`) }
