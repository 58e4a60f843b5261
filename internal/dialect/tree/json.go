package tree

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost/internal/jsonc"
)

func parseJSON(text []byte) (*Node, error) {
	standard, err := jsonc.Standard(text)
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(standard)) == 0 {
		return &Node{Kind: Map}, nil
	}
	return readJSON(jsontext.NewDecoder(bytes.NewBuffer(standard), jsontext.AllowDuplicateNames(true)))
}

func readJSON(dec *jsontext.Decoder) (*Node, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	node := &Node{Kind: Map}
	switch token.Kind() {
	case 'n':
		return &Node{Kind: Null}, nil
	case '"':
		return &Node{Kind: String, Text: token.String()}, nil
	case '0':
		return &Node{Kind: Number, Text: token.String()}, nil
	case 't', 'f':
		return &Node{Kind: Bool, Text: token.String()}, nil
	case '[':
		node.Kind = List
	default:
	}
	for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		var key string
		if node.Kind == Map {
			if token, err = dec.ReadToken(); err != nil {
				return nil, err
			}
			key = token.String()
		}
		item, err := readJSON(dec)
		if err != nil {
			return nil, err
		}
		item.Key = key
		node.Items = append(node.Items, item)
	}
	_, err = dec.ReadToken()
	return node, err
}
