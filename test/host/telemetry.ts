import { metrics, trace } from "@opentelemetry/api";
import {
  AggregationTemporality,
  InMemoryMetricExporter,
  MeterProvider,
  PeriodicExportingMetricReader,
} from "@opentelemetry/sdk-metrics";
import { BasicTracerProvider, BatchSpanProcessor, InMemorySpanExporter } from "@opentelemetry/sdk-trace-base";

const HOUR_MS = 3_600_000;

/** Registers the real SDK. It exports nothing until it is flushed. Returns a function that gives what it exported. */
export function recordTelemetry(): () => { spans: string[]; calls: number } {
  const spans = new InMemorySpanExporter();
  const spanProcessors = [new BatchSpanProcessor(spans, { scheduledDelayMillis: HOUR_MS })];
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors }));
  const exporter = new InMemoryMetricExporter(AggregationTemporality.DELTA);
  const readers = [new PeriodicExportingMetricReader({ exporter, exportIntervalMillis: HOUR_MS })];
  metrics.setGlobalMeterProvider(new MeterProvider({ readers }));

  return () => ({
    spans: spans.getFinishedSpans().map(({ name }) => name),
    calls: exporter
      .getMetrics()
      .flatMap(({ scopeMetrics }) => scopeMetrics.flatMap((scope) => scope.metrics))
      .filter(({ descriptor }) => descriptor.name === "asplanned.calls")
      .flatMap(({ dataPoints }) => dataPoints.map(({ value }) => Number(value)))
      .reduce((sum, value) => sum + value, 0),
  });
}
