package clickhouse

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"
)

// answerWith has a body that ends well, or with a broken connection.
func answerWith(status int, body string, breaks bool) *answer {
	var content io.Reader = strings.NewReader(body)
	if breaks {
		content = io.MultiReader(content, iotest.ErrReader(io.ErrUnexpectedEOF))
	}
	response := &http.Response{
		StatusCode: status,
		Header:     http.Header{},
		Body:       io.NopCloser(content),
		Request:    &http.Request{URL: &url.URL{Host: "server"}},
	}
	response.Header.Set(tagHeader, tag)
	return &answer{response: response}
}

// FuzzAnswers requires that no failure passes for a success, and that each is told in one line.
func FuzzAnswers(f *testing.F) {
	f.Add(mixed, false)
	f.Add(mixed+frame, true)
	f.Add(exception, false)
	f.Add("<html>Welcome</html>", false)
	f.Fuzz(func(t *testing.T, body string, breaks bool) {
		failures := []error{answerWith(http.StatusBadGateway, body, breaks).refusal()}
		if body != "" || breaks {
			failures = append(failures, expectNothing(answerWith(http.StatusOK, body, breaks)))
		}
		err := answerWith(http.StatusOK, body, breaks).eachRow(ignoreRow)
		if err != nil || breaks || strings.HasSuffix(body, frame) {
			failures = append(failures, err)
		}
		for _, err := range failures {
			if err == nil || strings.ContainsAny(err.Error(), "\r\n\x1b") {
				t.Fatalf("got %q", err)
			}
		}
	})
}
