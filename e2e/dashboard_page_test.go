//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// dashboardPage is an open dashboard, worked by the keyboard. Anything on its console fails the test.
type dashboardPage struct {
	t   *testing.T
	tab context.Context
}

func (u *user) openDashboard(link string) dashboardPage {
	u.t.Helper()
	p := dashboardPage{u.t, u.browser()}
	p.do(chromedp.EmulateViewport(1280, 900))
	listening, stop := context.WithCancel(p.tab)
	messages, heard := chromedp.Console(listening), make(chan struct{})
	go func() {
		defer close(heard)
		for message, err := range messages {
			if err != nil {
				return
			}
			u.t.Errorf("the console has: %v", message)
		}
	}()
	u.t.Cleanup(func() {
		stop()
		<-heard
	})
	p.do(chromedp.Navigate(strings.TrimSpace(link)))
	p.see("h1", "Servers")
	return p
}

func (u *user) dashboard() dashboardPage { return u.openDashboard(u.run("dashboard", "--no-browser")) }

func (p dashboardPage) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.tab, steps...); err != nil {
		p.t.Fatal(err)
	}
}

// eval runs an expression, whose %s stand for the strings given.
func (p dashboardPage) eval(expression string, texts ...string) string {
	p.t.Helper()
	var quoted []any
	for _, text := range texts {
		quoted = append(quoted, strconv.Quote(text))
	}
	script := fmt.Sprintf("(async () => String(await ("+expression+")))()", quoted...)
	value, err := chromedp.Run(p.tab, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
	if err != nil {
		p.t.Fatal(err)
	}
	return value
}

// until waits for an expression to be true.
func (p dashboardPage) until(expression string, texts ...string) {
	p.t.Helper()
	await(p.t, "^yes$", func() string {
		return p.eval("("+expression+`) ? "yes" : %s + "\n" + document.body.innerText`, append(texts, expression+" "+strings.Join(texts, " "))...)
	})
}

// see waits for an element that shows the text.
func (p dashboardPage) see(selector, text string) {
	p.t.Helper()
	p.until(`[...document.querySelectorAll(%s)].some((e) => e.checkVisibility() && e.innerText.includes(%s))`, selector, text)
}

func (p dashboardPage) keys(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

// press focuses the last link or button with that label, and presses Enter.
func (p dashboardPage) press(label string) {
	p.t.Helper()
	p.until(`[...document.querySelectorAll("a, button:not([aria-busy])")].reverse()
		.some((e) => [e.innerText.split("\n")[0], e.ariaLabel].includes(%s) && (e.focus(), document.activeElement === e))`, label)
	p.keys(kb.Enter)
}

// enter replaces the content of the last field that fits the selector.
func (p dashboardPage) enter(selector, text string) {
	p.t.Helper()
	p.until(`[...document.querySelectorAll(%s)].slice(-1).some((e) => (e.focus(), e.select(), document.activeElement === e))`, selector)
	if _, err := chromedp.Call(p.tab, input.InsertText, input.InsertTextParams{Text: text}); err != nil {
		p.t.Fatal(err)
	}
}

func (p dashboardPage) choose(name, value string) {
	p.t.Helper()
	p.until(`[...document.querySelectorAll(%s)].some((e) => (e.value = %s, e.dispatchEvent(new Event("change", {bubbles: true}))))`,
		"select[name="+name+"]:not([aria-busy])", value)
}

func (p dashboardPage) visit(address string) {
	p.t.Helper()
	p.eval(`new Promise((changed) => { addEventListener("hashchange", changed); location.hash = %s })`, address)
	p.until(`document.querySelector("main").ariaBusy === "false"`)
}

func (p dashboardPage) dialogGone() {
	p.t.Helper()
	p.until(`!document.querySelector("dialog")`)
}

var dashboardLink = regexp.MustCompile(`^http://127\.0\.0\.1:\d+/\?token=\w+\n$`)
