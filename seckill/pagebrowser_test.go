package seckill_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
)

var screenshots = flag.String("screenshots", "", "save each state of the buyer's page that a test sees in this directory")

func startBrowser(t *testing.T) context.Context {
	// Chromium's sandbox does not start as root, or in most containers.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.WSURLReadTimeout(localtest.Patience))
	allocator, quit := chromedp.NewExecAllocator(context.Background(), options...)
	browser, closeBrowser := chromedp.NewContext(allocator)
	t.Cleanup(func() { closeBrowser(); quit() })
	if err := chromedp.Do(browser); err != nil {
		t.Fatalf("cannot start Chromium: %v", err)
	}
	return browser
}

// storefront is the address that a buyer knows. It stays when instances come and go, and can lose what passes through.
type storefront struct {
	*rig
	url     string
	browser context.Context

	behind atomic.Pointer[instance]
	// intercept, if set, is given each request and the way on to the sale.
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request, http.Handler)]
}

func (r *rig) storefront(browser context.Context, sale instance) *storefront {
	s := &storefront{rig: r, browser: browser}
	s.behind.Store(&sale)
	proxy := &httputil.ReverseProxy{
		Rewrite:      func(p *httputil.ProxyRequest) { p.SetURL(must(url.Parse(s.behind.Load().url()))) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { badGateway(w) },
		Transport:    &http.Transport{DisableKeepAlives: true},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if intercept := s.intercept.Load(); intercept != nil {
			(*intercept)(w, request, proxy)
		} else {
			proxy.ServeHTTP(w, request)
		}
	}))
	r.Cleanup(server.Close)
	s.url = server.URL + "/seckill/"
	return s
}

func badGateway(w http.ResponseWriter) { http.Error(w, "<h1>Bad Gateway</h1>", http.StatusBadGateway) }

// on has handle deal with the requests for some routes, until the next call.
func (s *storefront) on(routes string, handle func(http.ResponseWriter, *http.Request, http.Handler)) {
	matches := regexp.MustCompile("/(" + routes + ")$").MatchString
	s.intercept.Store(new(func(w http.ResponseWriter, request *http.Request, sale http.Handler) {
		if matches(request.URL.Path) {
			handle(w, request, sale)
		} else {
			sale.ServeHTTP(w, request)
		}
	}))
}

func (s *storefront) mend() { s.intercept.Store(nil) }

func loseRequest(w http.ResponseWriter, _ *http.Request, _ http.Handler) { badGateway(w) }

func loseReply(w http.ResponseWriter, request *http.Request, sale http.Handler) {
	sale.ServeHTTP(httptest.NewRecorder(), request)
	badGateway(w)
}

// buyersTab is a tab as wide as a phone. An exception in it fails the test.
type buyersTab struct {
	*rig
	ctx context.Context
}

func (s *storefront) newTab() buyersTab {
	ctx, closeTab := chromedp.NewContext(s.browser)
	var thrown atomic.Pointer[runtime.ExceptionDetails]
	s.Cleanup(func() {
		closeTab()
		if details := thrown.Load(); details != nil {
			s.Errorf("the page threw %v", details)
		}
	})
	s.ok(chromedp.Listen(ctx, func(event any) {
		if e, ok := event.(*runtime.EventExceptionThrown); ok {
			thrown.Store(e.ExceptionDetails)
		}
	}))
	tab := buyersTab{s.rig, ctx}
	tab.do(chromedp.EmulateViewport(390, 700))
	tab.beforeEachPage(shortPauses)
	return tab
}

// shortPauses has the page ask again five times as soon. Its limit on a silent stream stays.
const shortPauses = `((later) => (setTimeout = (call, ms) => later(call, ms < 20000 ? ms / 5 : ms)))(setTimeout)`

func (t buyersTab) beforeEachPage(script string) {
	must(chromedp.Call(t.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: script}))
}

func (s *storefront) visit(query string) buyersTab {
	tab := s.newTab()
	tab.do(chromedp.Navigate(s.url + query))
	return tab
}

func (t buyersTab) do(action chromedp.Action[chromedp.Void]) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.ctx, localtest.Patience)
	defer cancel()
	t.ok(chromedp.Do(ctx, action))
}

func (t buyersTab) eval(expression string) string {
	t.Helper()
	return localtest.Await(t, expression, func() (string, error) {
		return chromedp.Run(t.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	})
}

// sees waits until the page says all of the texts, and none of those that begin with "not ".
func (t buyersTab) sees(texts ...string) {
	t.Helper()
	localtest.Await(t, fmt.Sprintf("the page to say %q", texts), func() (string, error) {
		page := t.eval("document.body.innerText")
		for _, text := range texts {
			text, unwanted := strings.CutPrefix(text, "not ")
			if strings.Contains(page, text) == unwanted {
				return "", fmt.Errorf("it says %q", page)
			}
		}
		return page, nil
	})
	if t.eval("document.documentElement.scrollWidth > innerWidth") != "false" {
		t.Errorf("with %q the page is wider than a phone", texts)
	}
	if *screenshots != "" {
		name := regexp.MustCompile(`\W+`).ReplaceAllString(texts[0], "-") + ".png"
		t.ok(os.WriteFile(filepath.Join(*screenshots, name), must(chromedp.Run(t.ctx, chromedp.CaptureScreenshot())), 0o600))
	}
}

func (t buyersTab) canBuy() bool { return t.eval(`document.getElementById("buy").disabled`) == "false" }

func (t buyersTab) press() {
	t.Helper()
	// In one step, since a click on a button that has been disabled meanwhile is lost.
	const click = `((button) => !button.disabled && (button.click(), true))(document.getElementById("buy"))`
	localtest.Eventually(t, "the button", func() bool { return t.eval(click) == "true" })
}

// click is not the mouse's, which a tab in the background answers only after seconds.
func (t buyersTab) click(id string) { t.eval(fmt.Sprintf("document.getElementById(%q).click()", id)) }

func (t buyersTab) name() string { return t.eval(`document.getElementById("user").value`) }

func (t buyersTab) rename(name string) {
	t.Helper()
	t.do(chromedp.WaitVisible(chromedp.CSS("#user")))
	t.eval(`document.getElementById("user").select()`)
	t.do(chromedp.SendKeys(chromedp.CSS("#user"), name))
}
