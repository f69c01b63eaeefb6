package jdbc

import (
	"log/slog"
	"strings"
	"testing"
)

func TestTranslate(t *testing.T) {
	const my, pg = "mysql://u@h/db", "postgres://u@h/db"
	for text, want := range map[string]string{
		"jdbc:mysql://h/db?user=u&password=a+b%40":   "mysql://u:a%20b%40@h/db",
		"JDBC:mariadb://h/db?USER=u&password=a+b":    "mariadb://u:a+b@h/db",
		"oracle://u@h/db?password=p&pdb=x":           "oracle://u:p@h/db?pdb=x",
		"jdbc:oracle:thin:@h:1521/db":                "jdbc:oracle:thin:@h:1521/db",
		my + "?useUnicode=true&novel=1":              my + "?novel=1",
		my + "?useSSL=false&serverTimezone=UTC":      my + "?ssl-mode=disabled",
		my + "?usessl=TRUE":                          my + "?ssl-mode=required",
		my + "?useSSL=true&ssl-ca=a+b":               my + "?ssl-ca=a+b&ssl-mode=verify-ca",
		my + "?verifyServerCertificate=true":         my + "?ssl-mode=verify-ca",
		my + "?sslMode=VERIFY_IDENTITY&useSSL=false": my + "?ssl-mode=verify-identity",
		my + "?sslmode=require":                      my + "?ssl-mode=required",
		my + "?ssl-mode=novel":                       my + "?ssl-mode=novel",
		"jdbc:mariadb://u@h/db?useSsl=true":          "mariadb://u@h/db?ssl-mode=verify-identity",

		my + "?useSsl=true&trustServerCertificate=false": my + "?ssl-mode=verify-identity",
		my + "?useSsl=true&permitMysqlScheme=true":       my + "?ssl-mode=verify-identity",

		my + "?useSSL=false&requireSSL=true":           "both more and less TLS",
		my + "?sslMode=PREFERRED&useSSL=true":          "both more and less TLS",
		my + "?sslMode=REQUIRED&ssl-mode=disabled":     "differ",
		my + "?useSSL=true&useSSL=false":               "twice",
		my + "?useSSL=hunter2":                         "true or false",
		my + "?allowPublicKeyRetrieval=false":          "add ssl-mode=required",
		my + "?trustCertificateKeyStoreUrl=hunter2":    "PEM file in ssl-ca",
		my + "?enabledTLSProtocols=TLSv1.3":            "TLSv1.2",
		my + "?password=a&hunter2":                     "name=value",
		my + "?user=a;password=hunter2":                "a ; before",
		my + ";password=hunter2":                       "a ; before",
		my + "?password=hunter2%":                      "percent-encode",
		pg + "?gssEncMode=require":                     "not supported",
		pg + "?ssl=true&sslmode=disable":               "differ",
		pg + "?sslfactory=my.Factory":                  "only Java",
		pg + "?targetServerType=secondary":             "must be primary",
		pg + "?application_name=a&ApplicationName=b":   "twice",
		pg + "?options=-c%20a%3Db+c&search_path=x":     pg + "?options=-c%20a%3Db+c&search_path=x",
		pg + "?sslcert=&sslNegotiation=direct":         pg + "?sslcert=&sslnegotiation=direct",
		pg + "?ssl=true&keepalives=1":                  pg + "?sslmode=require",
		pg + "?sslMode=verify-ca&currentSchema=s":      pg + "?sslmode=verify-ca",
		"jdbc:postgresql://u@h/db?ssl":                 "postgresql://u@h/db?sslmode=verify-full",
		"jdbc:postgresql://u@h/db?ApplicationName=a+b": "postgresql://u@h/db?application_name=a%20b",
		"clickhouse://h/db?ssl=true&sslmode=strict":    "clickhouse://h/db?tls=true&ssl-mode=verify-identity",

		"jdbc:postgresql://u@h/db?ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory": "postgresql://u@h/db?sslmode=require",
	} {
		got, err := Translate(text, slog.New(slog.DiscardHandler))
		wantsURL := strings.Contains(want, "/db")
		switch {
		case wantsURL && got != want:
			t.Errorf("%s gives %s and %v, want %s", text, got, err, want)
		case !wantsURL && (err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2")):
			t.Errorf("%s gives %s and %v, want the error %s", text, got, err, want)
		}
	}
}

// FuzzTranslate wants the password in no message, and TLS to stay on whatever else the URL says.
func FuzzTranslate(f *testing.F) {
	f.Add("useSSL=false&serverTimezone=UTC")
	f.Add("sslMode=disabled&characterEncoding=utf8")
	f.Fuzz(func(t *testing.T, rest string) {
		var log strings.Builder
		got, err := Translate("jdbc:mysql://h/db?password=hunter2&requireSSL=true&"+rest, slog.New(slog.NewTextHandler(&log, nil)))
		if err != nil {
			log.WriteString(err.Error())
		}
		if strings.Contains(log.String(), "hunter2") {
			t.Errorf("%s shows %s", rest, &log)
		}
		isTranslated := err == nil && !strings.Contains(got, "requireSSL=true")
		if isTranslated && (!strings.Contains(got, "ssl-mode=") || strings.HasSuffix(got, "&ssl-mode=disabled") || strings.HasSuffix(got, "?ssl-mode=disabled")) {
			t.Errorf("%s gives %s", rest, got)
		}
	})
}
