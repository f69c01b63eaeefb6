import java.io.IOException;
import java.nio.file.Path;
import org.apache.parquet.column.ParquetProperties.WriterVersion;
import org.apache.parquet.example.data.Group;
import org.apache.parquet.example.data.simple.convert.GroupRecordConverter;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.example.ExampleParquetWriter;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.parquet.io.ColumnIOFactory;
import org.apache.parquet.io.LocalInputFile;
import org.apache.parquet.io.LocalOutputFile;

/** Has Parquet's Java library write a file again, in each of the ways that a compaction may. */
public final class Rewrite {
  private Rewrite() {}

  /** Takes the file, and a folder for the copies. */
  public static void main(String[] arguments) throws IOException {
    for (WriterVersion version : WriterVersion.values()) {
      for (String codec : new String[] {"UNCOMPRESSED", "SNAPPY", "GZIP", "ZSTD", "LZ4_RAW"}) {
        var copy = new LocalOutputFile(Path.of(arguments[1], version + "-" + codec + ".parquet"));
        var options =
            ExampleParquetWriter.builder(copy)
                .withWriterVersion(version)
                .withCompressionCodec(CompressionCodecName.valueOf(codec))
                .withDictionaryEncoding(!codec.equals("UNCOMPRESSED"))
                .withDictionaryPageSize(codec.equals("GZIP") ? 500 : 1 << 20)
                .withByteStreamSplitEncoding(codec.equals("LZ4_RAW"))
                .withPageWriteChecksumEnabled(codec.equals("ZSTD"))
                .withPageRowCountLimit(300)
                .withRowGroupSize(1L << 20);
        rewrite(Path.of(arguments[0]), options);
      }
    }
  }

  private static void rewrite(Path source, ExampleParquetWriter.Builder options)
      throws IOException {
    try (var file = ParquetFileReader.open(new LocalInputFile(source))) {
      var schema = file.getFileMetaData().getSchema();
      var columns = new ColumnIOFactory().getColumnIO(schema);
      try (var writer = options.withType(schema).build()) {
        for (var pages = file.readNextRowGroup(); pages != null; pages = file.readNextRowGroup()) {
          var rows = columns.<Group>getRecordReader(pages, new GroupRecordConverter(schema));
          for (long i = 0; i < pages.getRowCount(); i++) {
            writer.write(rows.read());
          }
        }
      }
    }
  }
}
