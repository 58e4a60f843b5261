package tracing

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/transport"
	"github.com/toolpost/toolpost/internal/version"
)

type settings struct {
	endpoint       string
	headers        map[string]string
	resource       map[string]string
	timeout, delay time.Duration
	sampler        sampler
	transport      http.RoundTripper
}

// readSettings returns nil when env asks for no traces.
func readSettings(env environ.Env) (*settings, error) {
	endpoint := readEndpoint(env)
	if endpoint == "" {
		return nil, nil
	}
	if parsed, err := url.Parse(endpoint); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, fault.New(fault.Config, "no traces are sent: the OTLP endpoint is not an HTTP URL").
			WithHint("set OTEL_EXPORTER_OTLP_ENDPOINT to one such as http://localhost:4318")
	}
	if strings.EqualFold(otlp(env, "PROTOCOL"), "grpc") {
		return nil, fault.New(fault.Config, "no traces are sent: toolpost speaks OTLP over HTTP, not gRPC").
			WithHint("set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf, and OTEL_EXPORTER_OTLP_TRACES_ENDPOINT to the collector's HTTP address")
	}
	client, err := transport.NewClient(env, otlp(env, "CERTIFICATE"))
	if err != nil {
		return nil, fault.New(fault.Config, "no traces are sent: %w", err).WithHint("check OTEL_EXPORTER_OTLP_CERTIFICATE")
	}
	resource := pairs(env.Get("OTEL_RESOURCE_ATTRIBUTES"))
	resource["service.name"] = cmp.Or(env.Get("OTEL_SERVICE_NAME"), resource["service.name"], "toolpost")
	resource["service.version"] = cmp.Or(resource["service.version"], version.Number)
	return &settings{
		endpoint:  endpoint,
		headers:   pairs(otlp(env, "HEADERS")),
		resource:  resource,
		timeout:   milliseconds(otlp(env, "TIMEOUT"), 10*time.Second),
		delay:     milliseconds(env.Get("OTEL_BSP_SCHEDULE_DELAY"), time.Second),
		sampler:   readSampler(env),
		transport: client.Transport,
	}, nil
}

func readEndpoint(env environ.Env) string {
	exporters := strings.ToLower(env.Get("OTEL_TRACES_EXPORTER"))
	wanted := strings.Contains(exporters, "otlp")
	if strings.EqualFold(env.Get("OTEL_SDK_DISABLED"), "true") || exporters != "" && !wanted {
		return ""
	}
	if whole := env.Get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"); whole != "" {
		return whole
	}
	if base := env.Get("OTEL_EXPORTER_OTLP_ENDPOINT"); base != "" || wanted {
		return strings.TrimSuffix(cmp.Or(base, "http://localhost:4318"), "/") + "/v1/traces"
	}
	return ""
}

// otlp reads an exporter's variable, of which the one for traces wins.
func otlp(env environ.Env, name string) string {
	return cmp.Or(env.Get("OTEL_EXPORTER_OTLP_TRACES_"+name), env.Get("OTEL_EXPORTER_OTLP_"+name))
}

// pairs reads name=value,name=value with percent-encoded values.
func pairs(list string) map[string]string {
	values := map[string]string{}
	for pair := range strings.SplitSeq(list, ",") {
		name, value, found := strings.Cut(pair, "=")
		if value, err := url.PathUnescape(strings.TrimSpace(value)); found && err == nil {
			values[strings.TrimSpace(name)] = value
		}
	}
	return values
}

func milliseconds(text string, fallback time.Duration) time.Duration {
	if n, err := strconv.ParseInt(text, 10, 32); err == nil && n > 0 {
		return time.Duration(n) * time.Millisecond
	}
	return fallback
}

func readSampler(env environ.Env) sampler {
	name, followsParent := strings.CutPrefix(strings.ToLower(env.Get("OTEL_TRACES_SAMPLER")), "parentbased_")
	switch name {
	case "always_on":
		return sampler{1, followsParent}
	case "always_off":
		return sampler{0, followsParent}
	case "traceidratio":
		if ratio, err := strconv.ParseFloat(env.Get("OTEL_TRACES_SAMPLER_ARG"), 64); err == nil && ratio >= 0 && ratio <= 1 {
			return sampler{ratio, followsParent}
		}
		return sampler{1, followsParent}
	default:
		return sampler{1, true}
	}
}
