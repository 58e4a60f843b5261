//go:build e2e

package e2e

import (
	"context"
	"os"
	"testing"

	"github.com/chromedp/chromedp"
)

// chromiumFlags keep the browser from talking to anything but the test's own servers.
var chromiumFlags = []string{
	"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync",
	"disable-dev-shm-usage",
}

// browser starts headless Chromium until the test ends, and returns a context for chromedp.Run.
func (u *user) browser() context.Context { return startBrowser(u.t, u.home) }

func startBrowser(t testing.TB, home string) context.Context {
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath("chromium"), chromedp.Env("HOME=" + home), chromedp.WSURLReadTimeout(patience)}
	for _, flag := range chromiumFlags {
		options = append(options, chromedp.Flag(flag, true))
	}
	options = append(options, chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, expire := context.WithTimeout(context.Background(), 2*patience)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, _ = chromedp.NewContext(ctx)
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx) // a gentle close, so that no helper process writes to the home afterwards
		quit()
		expire()
	})
	return ctx
}
