package script

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/transform/sql/query"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// icebergTuning has options of Flink's writer, its reader and its catalogs, and the properties of a table.
var icebergTuning = slices.Concat(
	strings.Fields("catalog-name property-version cache-enabled cache. clients io-impl hadoop-conf-dir "+
		"upsert-enabled write-parallelism distribution-mode target-file-size-bytes compression-codec "+
		"compression-level streaming monitor-interval engine.hive.enabled"),
	strings.Fields("write. read. commit. history. sink."))

// usualDatabase is the one in which a Flink session begins.
const usualDatabase = "default_database"

// routeToIceberg reads a table of the connector iceberg.
func routeToIceberg(q *Query, o *options) {
	q.Place = &query.Place{
		Namespace: cmp.Or(o.get("catalog-database"), q.Target.Database, usualDatabase),
		Name:      cmp.Or(o.get("catalog-table"), q.Target.Name),
	}
	o.choose("format-version", "2")
	o.choose("write.format.default", "parquet")
	o.choose("write-format", "parquet")
	for _, name := range q.Target.PartitionedBy {
		i := query.FindDeclaration(q.Target, name)
		if i < 0 {
			o.fail(syntax.Errorf(q.Target.Line, "table %s declares no column %s for PARTITIONED BY",
				q.Target.Name, name))
			continue
		}
		q.Place.PartitionedBy = append(q.Place.PartitionedBy, q.Target.Columns[i].Name)
	}

	switch catalogType(o) {
	case "hadoop":
		q.Place.Server = warehouseFolder(o)
		q.To = "iceberg=" + q.Place.Server
	case "rest":
		routeToRESTCatalog(q, o)
	default:
		// The other options are those of that catalog, and no mistakes.
		for _, option := range o.table.Options {
			o.get(option.Key)
		}
		o.fail(needsFlink(o.line("catalog-type"), "writing through a 'catalog-type' other than hadoop and rest"))
	}
}

// catalogType is empty for Flink's default, which is Hive.
func catalogType(o *options) string {
	byClass := map[string]string{
		"org.apache.iceberg.hadoop.HadoopCatalog": "hadoop",
		"org.apache.iceberg.rest.RESTCatalog":     "rest",
	}
	return cmp.Or(strings.ToLower(o.get("catalog-type")), byClass[o.get("catalog-impl")])
}

func warehouseFolder(o *options) string {
	path := o.require("warehouse")
	if rest, isURL := strings.CutPrefix(path, "file:"); isURL {
		path = rest
	} else if strings.Contains(path, "://") {
		o.fail(needsFlink(o.line("warehouse"), "a hadoop catalog on another file system than the local one"))
	}
	if path = filepath.Clean(path); path == "-" {
		return "./-"
	}
	return path
}

// restOptions have the same names in a script and in the address of --to.
const restOptions = "warehouse prefix scope oauth2-server-uri rest.sigv4-enabled rest.signing-name " +
	"rest.signing-region client.region s3.endpoint s3.region s3.path-style-access s3.access-key-id " +
	"s3.secret-access-key s3.session-token ssl-ca ssl-cert ssl-key"

func routeToRESTCatalog(q *Query, o *options) {
	parameters := url.Values{}
	for key := range strings.FieldsSeq(restOptions) {
		setIfAny(parameters, key, o.get(key))
	}
	for _, option := range o.table.Options {
		if strings.HasPrefix(option.Key, "header.") {
			setIfAny(parameters, option.Key, o.get(option.Key))
		}
	}
	login := restLogin(o)
	to, err := url.Parse(o.require("uri"))
	if err != nil || !isPlainWebAddress(to) {
		o.failf("uri", "must be a URL such as https://host/path")
		return
	}
	to.Path = strings.TrimSuffix(to.Path, "/")
	q.Place.Server = to.String() + "?" + parameters.Get("warehouse") + "&" + parameters.Get("prefix")
	to.User = login
	to.RawQuery = parameters.Encode()
	q.To = "iceberg=" + to.String()
}

func isPlainWebAddress(u *url.URL) bool {
	isWeb := u.Scheme == "http" || u.Scheme == "https"
	return isWeb && u.Host != "" && u.User == nil && u.RawQuery == "" && u.Fragment == ""
}

// restLogin returns nil if the table has none.
func restLogin(o *options) *url.Userinfo {
	token, credential := o.get("token"), o.get("credential")
	client, secret, hasClient := strings.Cut(credential, ":")
	switch {
	case token != "" && credential != "":
		o.failf("token", "cannot be given together with 'credential'")
	case token != "":
		return url.UserPassword("", token)
	case hasClient && client != "":
		return url.UserPassword(client, secret)
	case credential != "":
		o.failf("credential", "must be CLIENT_ID:SECRET, or CLIENT_ID: with the secret in PLAINROW_TO_PASSWORD")
	}
	return nil
}
