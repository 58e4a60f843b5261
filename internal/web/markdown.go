package web

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/toolpost/toolpost/internal/fault"
)

// maxTags bounds the tree that is built, whose nodes are far larger than their markup.
const maxTags = 200_000

// toMarkdown converts a page's main content. The converter cannot be interrupted,
// so it is given bounded input and left to finish alone if time runs out.
func toMarkdown(ctx context.Context, source string, address *url.URL) (content, error) {
	done := make(chan content, 1)
	go func() {
		source, cut := limitTags(source)
		converted, err := convert(source, address)
		if err != nil {
			converted = content{text: plainText(source)}
		}
		if cut {
			converted.cut = tooMuchText
		}
		done <- converted
	}()
	select {
	case converted := <-done:
		return converted, nil
	case <-ctx.Done():
		if errors.Is(ctx.Err(), context.Canceled) {
			return content{}, ctx.Err()
		}
		return content{}, fault.New(fault.Timeout, "the page took too long to convert").WithHint("use another source")
	}
}

func limitTags(source string) (limited string, cut bool) {
	end := 0
	for range maxTags {
		next := strings.IndexByte(source[end:], '<')
		if next < 0 {
			return source, false
		}
		end += next + 1
	}
	return source[:end-1], true
}

// convert fails on markup that nests too deeply to parse.
func convert(source string, address *url.URL) (converted content, err error) {
	defer func() {
		if cause := recover(); cause != nil { // no page may end the process
			err = fmt.Errorf("convert: %v", cause)
		}
	}()
	document, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return content{}, err
	}
	root, converted := extract(document, address)
	markdown, err := converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(),
		commonmark.NewCommonmarkPlugin(),
		table.NewTablePlugin(table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal), table.WithNewlineBehavior(table.NewlineBehaviorPreserve)),
	)).ConvertNode(root)
	converted.text = string(markdown)
	return converted, err
}

// plainText drops all markup, in one pass.
func plainText(source string) string {
	var text strings.Builder
	var within atom.Atom
	for tokens := html.NewTokenizer(strings.NewReader(source)); tokens.Next() != html.ErrorToken; {
		switch token := tokens.Token(); {
		case token.Type == html.StartTagToken:
			within = token.DataAtom
			if within == atom.P || within == atom.Div || within == atom.Br || within == atom.Li || within == atom.Td {
				text.WriteByte(' ')
			}
		case token.Type == html.EndTagToken:
			within = 0
		case token.Type == html.TextToken && within != atom.Script && within != atom.Style:
			text.WriteString(token.Data)
		}
	}
	return strings.Join(strings.Fields(text.String()), " ")
}
