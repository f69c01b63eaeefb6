package test

import "testing"

// TestSettingsThatWouldBeMisreadAreRefused has each of them change the result, if it were taken.
func TestSettingsThatWouldBeMisreadAreRefused(t *testing.T) {
	t.Parallel()
	events := writeFile(t, `{"op":"c","after":{"city":"北京","phone":"138"},"source":{"db":"d","table":"t"}}`)
	inGBK := "where: city = '\xb1\xb1\xbe\xa9'\n"
	run(t, "convert", events, "-c", writeFile(t, inGBK)).fails(2, "not in UTF-8")
	run(t, "convert", events, "--mask-key", "").fails(2, "--mask-key", "empty")
	run(t, "convert", events, "-c", writeFile(t, "mask-key: ''\n")).fails(2, "mask-key", "empty")
}
