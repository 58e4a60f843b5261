package httpgate

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/toolpost/toolpost/internal/gateway"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// eraOf tells a POST's era. The headers of a modern one must agree with its body,
// since a proxy in front may have decided by them.
func eraOf(header http.Header, m *jsonrpc.Message) (modern bool, _ *refusal) {
	version := header.Get(protocol.HeaderVersion)
	inBody := rawjson.Text(rawjson.Get(m.Params, "_meta", protocol.MetaVersion))
	legacyHeader, legacyBody := version == "" || protocol.IsLegacy(version), inBody == "" || protocol.IsLegacy(inBody)
	switch {
	case legacyHeader && legacyBody, m.Method == protocol.Initialize && inBody == "" && header[protocol.HeaderMethod] == nil:
		return false, nil
	case inBody != "" && inBody != version:
		return true, malformed(mismatch(protocol.HeaderVersion))
	case version != protocol.Modern:
		return true, malformed(gateway.UnsupportedVersion(version))
	case !m.IsRequest():
		return true, nil
	case len(header[protocol.HeaderMethod]) != 1 || header.Get(protocol.HeaderMethod) != m.Method:
		return true, malformed(mismatch(protocol.HeaderMethod))
	}
	if name, routed := protocol.RoutingName(m.Method, m.Params); routed {
		if sent, ok := decoded(header, protocol.HeaderName); !ok || sent != name {
			return true, malformed(mismatch(protocol.HeaderName))
		}
	}
	return true, nil
}

func mismatch(name string) *jsonrpc.Error {
	return jsonrpc.Errorf(protocol.CodeHeaderMismatch, "Header mismatch: %s is missing, malformed or not what the body says", name)
}

// decoded returns the value of a header that was sent once and is well formed.
func decoded(header http.Header, name string) (string, bool) {
	values := header[name]
	if len(values) != 1 || strings.ContainsFunc(values[0], func(r rune) bool { return r > '~' }) {
		return "", false
	}
	value, err := protocol.DecodeHeader(values[0])
	return value, err == nil
}

// InspectCall implements [gateway.Inspector]: the arguments that a tool marks must be in headers too.
func (a *answer) InspectCall(inputSchema, arguments rawjson.Value) error {
	if !a.modern {
		return nil
	}
	params, _ := protocol.HeaderParams(inputSchema) // no client may list a tool with bad marks
	for _, param := range params {
		wanted, given := param.Value(arguments)
		sent, ok := decoded(a.request.Header, param.Header)
		isNumber := rawjson.Get(arguments, param.Path...).Kind() == '0'
		if given && ok && (sent == wanted || isNumber && sameNumber(sent, wanted)) || !given && a.request.Header[param.Header] == nil {
			continue
		}
		return mismatch(param.Header)
	}
	return nil
}

// sameNumber holds for 42 and 42.0. The protocol keeps these integers within a float's exact range.
func sameNumber(a, b string) bool {
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	return errA == nil && errB == nil && x == y && max(x, -x) < 1<<53
}

func acceptsEvents(r *http.Request) bool {
	accepted := strings.ToLower(strings.Join(r.Header["Accept"], ","))
	return accepted == "" || strings.Contains(accepted, eventsType) || strings.Contains(accepted, "/*")
}

// statusOf returns the status that the modern era gives an error.
func statusOf(err *jsonrpc.Error) int {
	switch err.Code {
	case jsonrpc.CodeMethodNotFound:
		return http.StatusNotFound
	case jsonrpc.CodeInvalidParams, protocol.CodeHeaderMismatch, protocol.CodeMissingCapability, protocol.CodeUnsupportedVersion:
		return http.StatusBadRequest
	default:
		return http.StatusOK
	}
}
