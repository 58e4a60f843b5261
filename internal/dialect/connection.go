package dialect

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/dialect/tree"
	"github.com/toolpost/toolpost/internal/loopback"
)

var (
	isIdentifier = pattern(`^` + identifier + `$`)
	urlScheme    = pattern(`^([A-Za-z][A-Za-z0-9+.-]*)://`)
)

func (e *entry) readConnection() {
	command, address := e.peekField("command"), strings.TrimSpace(e.peekField("url").Value())
	hasCommand := strings.TrimSpace(strings.Join(command.Values(), "")) != ""
	stated := e.statedTransport()
	switch {
	case !hasCommand && address == "":
		e.skip("%s", e.whyNoConnection())
	case hasCommand && (address == "" || stated == config.Stdio || stated == "" && !e.file.dialect.urlFirst):
		e.readCommand()
	default:
		e.readRemote(address, stated)
	}
	if stated != "" && (stated == config.Stdio) == e.isRemote() {
		e.warn("its type, %s, does not fit its other settings; it is imported as %s", stated, e.Entry.Type)
	}
}

func (e *entry) whyNoConnection() string {
	switch kind := e.peek("type").Value(); {
	case e.peek("uses") != nil:
		return "it points at a block that is kept elsewhere"
	case e.peek("settings") != nil:
		return "an editor extension supplies it"
	case slices.Contains([]string{"builtin", "platform", "frontend", "inlinepython", "sdk"}, tree.Fold(kind)):
		return "it is part of " + e.file.Dialect + " (type " + kind + ")"
	}
	return "it has no command and no URL"
}

func (e *entry) statedTransport() config.Transport {
	for _, key := range []string{"type", "transport", "transport.type", "transportType"} {
		if !e.peek(key).IsScalar() {
			continue
		}
		e.take("transportType")
		switch spelt := e.take(key).Text; tree.Fold(spelt) {
		case "stdio", "local":
			return config.Stdio
		case "http", "streamablehttp", "remote":
			return config.HTTP
		case "sse":
			return config.SSE
		case "ws", "websocket":
			return config.WebSocket
		case "":
		default:
			e.warn("%s %q is not a transport that toolpost knows", key, spelt)
		}
	}
	return ""
}

func (e *entry) readCommand() {
	command, args := e.field("command"), e.field("args")
	words := command.Values()
	if command.IsScalar() {
		words[0] = strings.TrimSpace(words[0])
		if args.IsEmpty() && (e.file.dialect.alwaysSplit || !strings.ContainsAny(strings.Fields(words[0])[0], `/\`)) {
			words = splitWords(words[0])
		}
	}
	switch {
	case args.IsScalar():
		words = append(words, splitWords(args.Text)...)
	case slices.ContainsFunc(slices.Concat(command.All(), args.All()), isNested) || args.Is(tree.Map) && !args.IsEmpty():
		e.skip("its command and args are not lists of strings")
	default:
		words = append(words, args.Values()...)
	}
	if RunsGateway(e.Name, words) {
		e.skip("it is toolpost itself")
	}
	out := &e.Entry
	out.Type, out.Command = config.Stdio, e.translate(words[0], inCommand)
	if out.Command == "" {
		e.skip("its command is empty")
	}
	for _, word := range words[1:] {
		out.Args = append(out.Args, e.translate(word, inCommand))
	}
	out.Env = e.pairs(e.field("env"), inEnv)
	out.Cwd = e.translate(e.field("cwd").Value(), inCwd)
}

func isNested(node *tree.Node) bool { return node.Is(tree.List) || node.Is(tree.Map) }

// RunsGateway recognises `toolpost serve`, also behind a wrapper or in a renamed binary.
func RunsGateway(name string, words []string) bool {
	if name == "toolpost" && len(words) > 1 && words[1] == "serve" {
		return true
	}
	words = strings.Fields(strings.Join(words, " "))
	at := slices.IndexFunc(words, func(word string) bool { return programName(word) == "toolpost" })
	return at >= 0 && slices.Contains(words[at+1:], "serve")
}

func programName(command string) string {
	base := command[strings.LastIndexAny(command, `/\`)+1:]
	return strings.TrimSuffix(strings.ToLower(strings.Trim(base, `"'`)), ".exe")
}

// splitWords splits a command line at spaces outside quotes and ${…}. A backslash
// is ordinary unless a quote or a space follows, so that Windows paths survive.
func splitWords(line string) []string {
	var (
		words   []string
		word    strings.Builder
		started bool
		quote   rune
		braces  int
	)
	runes := []rune(line)
	for i := 0; i < len(runes); i++ {
		switch r := runes[i]; {
		case r == '\\' && quote != '\'' && i+1 < len(runes) && (runes[i+1] == '"' || runes[i+1] == ' ' && quote == 0):
			i++
			word.WriteRune(runes[i])
		case r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		case quote == 0 && braces == 0 && unicode.IsSpace(r):
			if started {
				words = append(words, word.String())
			}
			word.Reset()
			started = false
			continue
		case quote != 0:
			word.WriteRune(r)
		default:
			if r == '{' && (braces > 0 || i > 0 && runes[i-1] == '$') {
				braces++
			} else if r == '}' && braces > 0 {
				braces--
			}
			word.WriteRune(r)
		}
		started = true
	}
	if started {
		words = append(words, word.String())
	}
	return words
}

// inheritDockerVariables passes on what a bare `-e NAME` asks Docker to pass on.
func (e *entry) inheritDockerVariables() {
	words := append([]string{e.Entry.Command}, e.Entry.Args...)
	at := slices.IndexFunc(words, func(word string) bool { return programName(word) == "docker" || programName(word) == "podman" })
	if at < 0 || !slices.Contains(words[at:], "run") {
		return
	}
	for i := at + 1; i < len(words); i++ {
		name, joined := strings.CutPrefix(words[i], "--env=")
		if _, set := e.Entry.Env[name]; !set && isIdentifier().MatchString(name) && (joined || words[i-1] == "-e" || words[i-1] == "--env") {
			addOnce(&e.Entry.InheritEnv.Globs, name)
		}
	}
}

// pairs reads the variables or the headers.
func (e *entry) pairs(node *tree.Node, where place) (values map[string]string) {
	if !node.Is(tree.Map) {
		delete(e.taken, node)
		return nil
	}
	for _, member := range node.Items {
		if isNested(member) {
			e.warn("%s.%s is not text and was not carried over", node.Key, member.Key)
		} else if member.IsScalar() {
			put(&values, member.Key, e.translate(member.Text, where))
		}
	}
	return values
}

func (e *entry) readRemote(address string, stated config.Transport) {
	out := &e.Entry
	var scheme string
	if match := urlScheme().FindStringSubmatch(address); match != nil {
		scheme = strings.ToLower(match[1])
	}
	path, _, _ := strings.Cut(address, "?")
	key := e.field("url").Key
	switch {
	case scheme == "ws" || scheme == "wss":
		out.Type = config.WebSocket
	case scheme != "" && scheme != "http" && scheme != "https":
		e.skip("toolpost cannot connect to a %s:// URL", scheme)
	case e.file.Dialect == "gemini" && tree.Fold(key) == "httpurl":
		out.Type = config.HTTP
	case stated != "" && stated != config.Stdio:
		out.Type = stated
	case e.file.dialect.untyped != "":
		out.Type = e.file.dialect.untyped
	case strings.HasSuffix(strings.TrimSuffix(path, "/"), "/sse"):
		out.Type = config.SSE
	default:
		out.Type = config.HTTP
	}
	out.URL = e.translate(address, inURL)
	if (scheme == "http" || scheme == "ws") && !isLoopback(address) {
		out.AllowInsecure = true
		e.warn("its URL is not encrypted; allowInsecure was set so that it connects as before")
	}
	for _, key := range slices.Backward(e.spellings("headers")) {
		for name, value := range e.pairs(e.take(key), inHeader) {
			e.setHeader(name, value)
		}
	}
	e.readOAuth()
}

func isLoopback(address string) bool {
	// A variable may stand for the port, which url.Parse would refuse.
	address, _, _ = strings.Cut(address, ":$")
	parsed, err := url.Parse(address)
	return err == nil && loopback.Is(parsed.Hostname())
}

func (e *entry) readOAuth() {
	if e.file.Dialect == "cline" {
		return // its oauth holds a saved sign-in
	}
	oauth := &e.Entry.OAuth
	oauth.ClientID = e.literalField("clientId", e.field("clientId"))
	oauth.ClientSecret = e.translate(e.field("clientSecret").Value(), inClientSecret)
	oauth.Scope = strings.Join(e.field("scope").Values(), " ")
	oauth.CallbackURL = e.field("callbackUrl").Value()
}

// literalField reads a setting in which toolpost expands nothing.
func (e *entry) literalField(name string, node *tree.Node) string {
	if text := node.Value(); e.translate(text, inClientSecret) != text || strings.Contains(text, "${") {
		e.warn("toolpost expands nothing in oauth.%s: set it to the value itself", name)
	}
	return node.Value()
}
