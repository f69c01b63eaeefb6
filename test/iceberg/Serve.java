import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetWriter;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.rest.RESTCatalog;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.SnapshotUtil;

/** Reads and changes tables with Iceberg's Java library, for the tests that post to a port. */
public final class Serve {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final HadoopTables FOLDERS = new HadoopTables(new Configuration());
  private static final Map<Map<String, String>, RESTCatalog> CATALOGS = new ConcurrentHashMap<>();
  private static final DateTimeFormatter CLOCK =
      DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSS");

  /** Names a table in a folder or a catalog. The name is that of a column or a tag. */
  record Request(
      String action,
      String folder,
      Map<String, String> catalog,
      String namespace,
      String table,
      Long snapshot,
      int lookups,
      String name) {
    String location() {
      return folder + "/" + namespace + "/" + table;
    }

    TableIdentifier identifier() {
      return TableIdentifier.of(namespace, table);
    }

    RESTCatalog connect() {
      return CATALOGS.computeIfAbsent(
          catalog,
          settings -> {
            RESTCatalog connected = new RESTCatalog();
            connected.initialize("lake", settings);
            return connected;
          });
    }
  }

  record Column(int id, String name, String type, String comment) {}

  record Content(List<Column> columns, List<List<Object>> rows, List<String> lost) {}

  record Version(long id, String operation) {}

  record File(String content, String path, String partition) {}

  /** Has the files and the manifests of the current snapshot. */
  record Description(
      List<Version> snapshots, List<File> files, int manifests, List<String> partitioning) {}

  private Serve() {}

  /** Takes the port. */
  public static void main(String[] arguments) throws IOException {
    var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
    HttpServer server = HttpServer.create(address, 0);
    server.createContext("/", Serve::handle);
    server.setExecutor(Executors.newCachedThreadPool());
    server.start();
  }

  private static void handle(HttpExchange exchange) throws IOException {
    Object answer;
    try {
      answer = answer(JSON.readValue(exchange.getRequestBody(), Request.class));
    } catch (Exception | LinkageError failure) {
      StringWriter trace = new StringWriter();
      failure.printStackTrace(new PrintWriter(trace));
      answer = Map.of("error", trace.toString().replaceAll("(\tat .*\n)(\tat .*\n)+", "$1"));
    }
    byte[] body = JSON.writeValueAsBytes(answer);
    exchange.sendResponseHeaders(200, body.length);
    exchange.getResponseBody().write(body);
    exchange.close();
  }

  private static Object answer(Request request) throws IOException {
    switch (request.action) {
      case "list":
        return list(request);
      case "read":
        return read(load(request), request);
      case "describe":
        return describe(load(request));
      case "create":
        create(request);
        return Map.of();
      case "drop":
        drop(request);
        return Map.of();
      default:
        change(load(request), request);
        return Map.of();
    }
  }

  private static Table load(Request request) {
    if (request.folder != null) {
      return FOLDERS.load(request.location());
    }
    return request.connect().loadTable(request.identifier());
  }

  private static Object list(Request request) {
    var tables = request.connect().listTables(Namespace.of(request.namespace));
    return Map.of("tables", tables.stream().map(TableIdentifier::name).toList());
  }

  private static void create(Request request) {
    Schema schema =
        new Schema(
            Types.NestedField.optional(1, "id", Types.IntegerType.get()),
            Types.NestedField.optional(2, "v", Types.IntegerType.get()));
    if (request.folder != null) {
      FOLDERS.create(schema, request.location());
    } else {
      Namespace namespace = Namespace.of(request.namespace);
      if (!request.connect().namespaceExists(namespace)) {
        request.connect().createNamespace(namespace);
      }
      request.connect().createTable(request.identifier(), schema);
    }
  }

  private static void drop(Request request) {
    if (request.folder != null) {
      FOLDERS.dropTable(request.location());
    } else {
      request.connect().dropTable(request.identifier(), false);
    }
  }

  private static void change(Table table, Request request) throws IOException {
    switch (request.action) {
      case "append" -> append(table);
      case "compact" -> compact(table);
      case "rewrite-manifests" -> table.rewriteManifests().clusterBy(file -> 0).commit();
      case "expire" -> table.expireSnapshots().expireOlderThan(Long.MAX_VALUE).commit();
      case "roll-back" -> table.manageSnapshots().rollbackTo(request.snapshot).commit();
      case "tag" ->
          table
              .manageSnapshots()
              .createTag(request.name, table.currentSnapshot().snapshotId())
              .commit();
      case "add-column" ->
          table.updateSchema().addColumn(request.name, Types.StringType.get()).commit();
      case "drop-column" -> table.updateSchema().deleteColumn(request.name).commit();
      default -> throw new IllegalArgumentException(request.action);
    }
  }

  private static List<Record> collect(IcebergGenerics.ScanBuilder scan) throws IOException {
    List<Record> rows = new ArrayList<>();
    try (CloseableIterable<Record> records = scan.build()) {
      records.forEach(rows::add);
    }
    return rows;
  }

  private static Content read(Table table, Request request) throws IOException {
    IcebergGenerics.ScanBuilder scan = IcebergGenerics.read(table);
    Schema schema = table.schema();
    if (request.snapshot != null) {
      scan = scan.useSnapshot(request.snapshot);
      schema = SnapshotUtil.schemaFor(table, request.snapshot);
    }
    List<Column> columns = new ArrayList<>();
    for (Types.NestedField field : schema.columns()) {
      columns.add(new Column(field.fieldId(), field.name(), field.type().toString(), field.doc()));
    }
    List<Record> records = collect(scan);
    List<List<Object>> rows = new ArrayList<>();
    for (Record record : records) {
      rows.add(columns.stream().map(column -> spell(record.getField(column.name))).toList());
    }
    return new Content(columns, rows, findLostRows(table, records, request.lookups));
  }

  /** Gives a value's text, with every digit that it has. */
  private static Object spell(Object value) {
    if (value instanceof List<?> items) {
      return items.stream().map(Serve::spell).toList();
    } else if (value instanceof ByteBuffer bytes) {
      return Base64.getEncoder().encodeToString(ByteBuffers.toByteArray(bytes));
    } else if (value instanceof BigDecimal number) {
      return number.toPlainString();
    } else if (value instanceof Float number) {
      return Double.toString(number.doubleValue());
    } else if (value instanceof LocalDateTime moment) {
      return CLOCK.format(moment);
    } else if (value instanceof OffsetDateTime moment) {
      return CLOCK.format(moment.withOffsetSameInstant(ZoneOffset.UTC)) + "Z";
    }
    return value == null ? null : value.toString();
  }

  /** Looks for some rows by all their values. A wrong bound or partition value hides them. */
  private static List<String> findLostRows(Table table, List<Record> rows, int lookups)
      throws IOException {
    List<String> lost = new ArrayList<>();
    if (lookups == 0) {
      return lost;
    }
    List<Map<String, Object>> scalars = rows.stream().map(r -> scalars(table, r)).toList();
    for (int i = 0; i < rows.size(); i += Math.max(1, rows.size() / lookups)) {
      Map<String, Object> row = scalars.get(i);
      int found = collect(IcebergGenerics.read(table).where(matching(row))).size();
      if (found != Collections.frequency(scalars, row)) {
        lost.add(found + " rows for " + row);
      }
    }
    return lost;
  }

  private static Map<String, Object> scalars(Table table, Record row) {
    InternalRecordWrapper stored = new InternalRecordWrapper(row.struct()).wrap(row);
    Map<String, Object> values = new HashMap<>();
    List<Types.NestedField> fields = table.schema().columns();
    for (int i = 0; i < fields.size(); i++) {
      if (fields.get(i).type().isPrimitiveType()) {
        values.put(fields.get(i).name(), stored.get(i, Object.class));
      }
    }
    return values;
  }

  private static Expression matching(Map<String, Object> row) {
    Expression all = Expressions.alwaysTrue();
    for (String name : row.keySet()) {
      Object value = row.get(name);
      if (value == null) {
        all = Expressions.and(all, Expressions.isNull(name));
      } else if (value instanceof Number number && Double.isNaN(number.doubleValue())) {
        all = Expressions.and(all, Expressions.isNaN(name));
      } else {
        all = Expressions.and(all, Expressions.equal(name, value));
      }
    }
    return all;
  }

  private static Description describe(Table table) throws IOException {
    List<Version> versions = new ArrayList<>();
    for (Snapshot snapshot : table.snapshots()) {
      versions.add(new Version(snapshot.snapshotId(), snapshot.operation()));
    }
    List<ManifestFile> manifests = List.of();
    if (table.currentSnapshot() != null) {
      manifests = table.currentSnapshot().allManifests(table.io());
    }
    List<File> files = new ArrayList<>();
    for (ManifestFile manifest : manifests) {
      files.addAll(filesOf(table, manifest));
    }
    List<String> partitioning =
        table.spec().fields().stream()
            .map(f -> f.transform() + " " + table.schema().findColumnName(f.sourceId()))
            .toList();
    return new Description(versions, files, manifests.size(), partitioning);
  }

  private static List<File> filesOf(Table table, ManifestFile manifest) throws IOException {
    List<File> files = new ArrayList<>();
    try (var reader =
        manifest.content() == ManifestContent.DATA
            ? ManifestFiles.read(manifest, table.io(), table.specs())
            : ManifestFiles.readDeleteManifest(manifest, table.io(), table.specs())) {
      for (var file : reader) {
        String partition = table.specs().get(file.specId()).partitionToPath(file.partition());
        files.add(new File(file.content().name(), file.location(), partition));
      }
    }
    return files;
  }

  private static void append(Table table) throws IOException {
    Record row = GenericRecord.create(table.schema()).copy("id", 777);
    table.newAppend().appendFile(write(table, List.of(row)).get(0)).commit();
  }

  /** Replaces all files, and reverses the rows so that no earlier position stays right. */
  private static void compact(Table table) throws IOException {
    Snapshot start = table.currentSnapshot();
    RewriteFiles rewrite = table.newRewrite().validateFromSnapshot(start.snapshotId());
    try (var tasks = table.newScan().useSnapshot(start.snapshotId()).planFiles()) {
      for (FileScanTask task : tasks) {
        rewrite.deleteFile(task.file());
        for (DeleteFile deletes : task.deletes()) {
          rewrite.deleteFile(deletes);
        }
      }
    }
    List<Record> rows = collect(IcebergGenerics.read(table));
    Collections.reverse(rows);
    write(table, rows).forEach(rewrite::addFile);
    rewrite.dataSequenceNumber(start.sequenceNumber()).commit();
  }

  private static List<DataFile> write(Table table, List<Record> rows) throws IOException {
    Map<PartitionKey, DataWriter<Record>> writers = new HashMap<>();
    for (Record row : rows) {
      PartitionKey partition = new PartitionKey(table.spec(), table.schema());
      partition.partition(new InternalRecordWrapper(table.schema().asStruct()).wrap(row));
      if (!writers.containsKey(partition)) {
        String path = table.locationProvider().newDataLocation(UUID.randomUUID() + ".parquet");
        writers.put(
            partition,
            Parquet.writeData(table.io().newOutputFile(path))
                .forTable(table)
                .withPartition(partition)
                .createWriterFunc(GenericParquetWriter::create)
                .build());
      }
      writers.get(partition).write(row);
    }
    List<DataFile> files = new ArrayList<>();
    for (DataWriter<Record> writer : writers.values()) {
      writer.close();
      files.add(writer.toDataFile());
    }
    return files;
  }
}
