package web

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Bounds on what the converter is given. Indentation and table cells multiply its output.
const (
	maxNodes    = 50_000
	maxIndents  = 8
	maxRowCells = 100
)

// extract finds a page's title and the node that holds its main content, and
// clears that node of what is not worth reading.
func extract(document *html.Node, address *url.URL) (*html.Node, content) {
	var found content
	var mains, articles []*html.Node
	for node := range document.Descendants() {
		switch {
		case node.Namespace != "" || isHidden(node):
		case node.DataAtom == atom.Title && node.FirstChild != nil:
			found.title = cmp.Or(found.title, node.FirstChild.Data)
		case node.DataAtom == atom.Base:
			if declared, err := address.Parse(attribute(node.Attr, "href")); err == nil {
				address = declared
			}
		case node.DataAtom == atom.Main || attribute(node.Attr, "role") == "main":
			mains = append(mains, node)
		case node.DataAtom == atom.Article:
			articles = append(articles, node)
		}
	}
	root := document
	if len(mains) > 0 && textBytes(mains[0]) > 0 {
		root = mains[0]
	} else if len(articles) == 1 && 2*textBytes(articles[0]) > textBytes(document) {
		root = articles[0]
	}
	c := cleaner{address: address, nodes: maxNodes, bytes: maxTextBytes}
	if c.clean(root, 0); c.cut {
		found.cut = tooMuchText
	}
	return root, found
}

func textBytes(node *html.Node) (total int) {
	if node.Type == html.TextNode {
		return len(strings.TrimSpace(node.Data))
	}
	for child := range node.ChildNodes() {
		if !isClutter(child) {
			total += textBytes(child)
		}
	}
	return total
}

// isHidden spares what is only folded away until it is searched for.
func isHidden(node *html.Node) bool {
	return slices.ContainsFunc(node.Attr, func(a html.Attribute) bool { return a.Key == "hidden" && a.Val != "until-found" })
}

func isClutter(node *html.Node) bool {
	switch node.DataAtom {
	case atom.Head, atom.Script, atom.Style, atom.Noscript, atom.Template, atom.Svg, atom.Canvas, atom.Iframe,
		atom.Nav, atom.Footer, atom.Dialog, atom.Select:
		return true
	}
	switch attribute(node.Attr, "role") {
	case "navigation", "banner", "contentinfo", "search", "dialog":
		return true
	}
	return node.Type == html.CommentNode || isHidden(node)
}

// cleaner removes clutter, and whatever comes after its budgets are spent.
type cleaner struct {
	address      *url.URL
	nodes, bytes int
	cut          bool
}

func (c *cleaner) clean(parent *html.Node, indents int) {
	cells := 0
	for _, node := range slices.Collect(parent.ChildNodes()) {
		if isClutter(node) {
			parent.RemoveChild(node)
			continue
		}
		if c.nodes--; c.nodes < 0 || c.bytes < 0 || cells >= maxRowCells {
			parent.RemoveChild(node)
			c.cut = true
			continue
		}
		inner := indents
		switch node.DataAtom {
		case atom.A, atom.Img:
			c.resolveLinks(node)
		case atom.Td, atom.Th:
			cells += limitSpan(node, maxRowCells-cells)
		case atom.Blockquote, atom.Ul, atom.Ol:
			if inner++; inner > maxIndents {
				node.DataAtom, node.Data = atom.Div, "div"
			}
		}
		if node.Type == html.TextNode {
			c.bytes -= len(node.Data)
		}
		c.clean(node, inner)
	}
}

// resolveLinks makes links absolute, and empties those that embed data or scripts.
func (c *cleaner) resolveLinks(node *html.Node) {
	for i, a := range node.Attr {
		if a.Key != "href" && a.Key != "src" {
			continue
		}
		node.Attr[i].Val = ""
		if target, err := c.address.Parse(strings.TrimSpace(a.Val)); err == nil && target.Scheme != "data" && target.Scheme != "javascript" {
			node.Attr[i].Val = target.String()
			c.bytes -= len(node.Attr[i].Val)
		}
	}
}

// limitSpan returns how many cells a cell stands for, making that one if it exceeds room.
func limitSpan(cell *html.Node, room int) int {
	span := func(name string) int {
		n, _ := strconv.Atoi(attribute(cell.Attr, name))
		return min(max(n, 1), room+1)
	}
	if area := span("colspan") * span("rowspan"); area <= room {
		return area
	}
	cell.Attr = nil
	return 1
}
