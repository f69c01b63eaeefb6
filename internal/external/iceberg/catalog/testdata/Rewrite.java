import java.util.TreeSet;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.ManifestEvaluator;
import org.apache.iceberg.hadoop.HadoopCatalog;

/** Prints the files of each table in a lake, and then rewrites its manifests and expires it. */
public class Rewrite {
  public static void main(String[] arguments) throws Exception {
    TreeSet<String> lines = new TreeSet<>();
    try (HadoopCatalog catalog = new HadoopCatalog(new Configuration(), arguments[0])) {
      for (int i = 1; i < arguments.length; i++) {
        Table table = catalog.loadTable(TableIdentifier.of("shop", arguments[i]));
        for (FileScanTask task : table.newScan().includeColumnStats().planFiles()) {
          lines.add(
              String.join(
                  " ",
                  task.file().location(),
                  arguments[i],
                  task.spec().partitionToPath(task.file().partition()),
                  "" + task.file().dataSequenceNumber(),
                  "" + task.file().nullValueCounts(),
                  "" + task.deletes().size()));
        }
        for (ManifestFile manifest : table.currentSnapshot().dataManifests(table.io())) {
          for (DataFile file : ManifestFiles.read(manifest, table.io(), table.specs())) {
            requireFound(table, manifest, file);
          }
        }
        table.rewriteManifests().clusterBy(file -> 0).commit();
        table.expireSnapshots().expireOlderThan(Long.MAX_VALUE).commit();
      }
    }
    lines.forEach(System.out::println);
  }

  /** Fails if a scan for the file's own partition would skip its manifest. */
  private static void requireFound(Table table, ManifestFile manifest, DataFile file) {
    String field = table.spec().fields().get(0).name();
    Object value = file.partition().get(0, Object.class);
    Expression filter;
    if (value == null) {
      filter = Expressions.isNull(field);
    } else if (value instanceof Number number && Double.isNaN(number.doubleValue())) {
      filter = Expressions.isNaN(field);
    } else {
      filter = Expressions.equal(field, value);
    }
    if (!ManifestEvaluator.forPartitionFilter(filter, table.spec(), true).eval(manifest)) {
      throw new AssertionError(table + " hides a file from " + filter);
    }
  }
}
