#include "gateway/extract/engine.hpp"

#include <fmt/core.h>

#include "datasource/filter.hpp"
#include "gateway/extract/deltas.hpp"
#include "gateway/extract/destination.hpp"

namespace deltagate::extract {
namespace {

[[noreturn]] void refuseOverride(const std::string& why) {
  throw Error(ErrorName::InvalidRequest, why);
}

void checkOverrides(const Extraction& extraction, const Overrides& overrides, bool isDelta) {
  if (isDelta && !overrides.where.empty()) {
    refuseOverride(
        fmt::format("{} delivers deltas, and those that a condition held back would be lost. "
                    "Put it into the definition, or look with `peek --where`.",
                    extraction.name));
  }
  if (!isDelta && extraction.destinationType == "table" &&
      (!overrides.where.empty() || overrides.maxRecords.value_or(0) != 0)) {
    refuseOverride(
        fmt::format("{} replaces a table, and this run would replace it with a part of it. "
                    "Leave out the condition or the limit, or look with `peek`.",
                    extraction.name));
  }
  if (extraction.destinationType != "http" &&
      (overrides.bundleSize || overrides.maxThreads || overrides.delay || overrides.path ||
       overrides.topic)) {
    refuseOverride(
        fmt::format("Bundle size, threads, delay, path and topic are for an http destination, "
                    "and that of {} is a {}.",
                    extraction.name, extraction.destinationType));
  }
}

void deliverRows(Run& run, SnapshotSource& source, const Supervision& supervision) {
  const Extraction& extraction = run.extraction();
  const Overrides& overrides = run.job().overrides;
  if (run.job().delivered) {
    return;
  }
  run.resetCounts();
  SnapshotSource::Opened opened = source.open(overrides.where, run.stopToken());
  const Shape shape = renamed(opened.shape, extraction);
  const auto destination = makeDestination({run.queues(), extraction, overrides, shape});
  destination->open(run, {.loadedAt = run.job().queuedAt, .reloading = overrides.reload}, 0);
  destination->begin({.bundleSize = destination->bundleSize().value_or(0)});

  const std::uint64_t limit = orUnlimited(overrides.maxRecords.value_or(extraction.maxRecords));
  std::uint64_t records = 0;
  for (Batch batch; records < limit && opened.rows->read(batch);) {
    for (BatchReader in(batch, shape.fields.size()); records < limit && in.next(); ++records) {
      destination->add(in.record());
    }
    run.progress();
    supervision.onRead(records);
  }
  opened.rows.reset();
  run.progress();
  destination->commit({});
  run.commit([&](Transaction& transaction) {
    destination->confirm(transaction);
    const std::uint64_t size = orUnlimited(extraction.packageSize);
    run.count({.packages = (records + size - 1) / size});
    Job job = loadJob(transaction, run.job().id);
    job.delivered = true;
    saveJob(transaction, job);
  });
}

void deliver(Run& run, const Supervision& supervision) {
  const std::unique_ptr<Source> source = makeSource(run.queues(), run.extraction());
  auto* const deltas = dynamic_cast<DeltaSource*>(source.get());
  // The definition may have changed while the job was queued.
  checkOverrides(run.extraction(), run.job().overrides, deltas != nullptr);
  if (deltas != nullptr) {
    deliverDeltas(run, *deltas, supervision.onRead);
  } else {
    deliverRows(run, dynamic_cast<SnapshotSource&>(*source), supervision);
  }
}

}  // namespace

const std::vector<DestinationKind>& destinationKinds() {
  static const std::vector<DestinationKind> kinds{httpDestination(), fileDestination(),
                                                  tableDestination(), queueDestination()};
  return kinds;
}

std::unique_ptr<Destination> makeDestination(const DestinationSettings& settings) {
  return std::ranges::find(destinationKinds(), settings.extraction.destinationType,
                           &DestinationKind::type)
      ->make(settings);
}

Job startJob(Queues& queues, std::string_view extraction, Overrides overrides) {
  const Extraction definition = loadExtraction(queues.store, extraction);
  overrides.background = overrides.background || definition.background;
  const std::unique_ptr<Source> source = makeSource(queues, definition);
  checkOverrides(definition, overrides, dynamic_cast<DeltaSource*>(source.get()) != nullptr);
  if (definition.destinationType == "http") {
    makeDestination({queues, definition, overrides, {}});  // which checks the overrides' ranges
  }
  if (!overrides.where.empty()) {
    const Filter checked(source->inspect().fields, overrides.where);
  }
  Job job;
  queues.store.write(definition.scope(), [&](Transaction& transaction) {
    job = addJob(transaction, loadExtraction(transaction, extraction), overrides);
    if (!overrides.background) {
      takeJob(transaction, job);
    }
  });
  return job;
}

Job runJob(Queues& queues, const Job& job, const Supervision& supervision) {
  const Extraction extraction = loadExtraction(queues.store, job.extraction);
  Run run(queues, extraction, job);
  const std::stop_callback onStop(supervision.stop, [&] { run.halt(supervision.halt); });
  std::string failure;
  try {
    deliver(run, supervision);
  } catch (const Error& error) {
    failure = error.report();
  } catch (const std::exception& error) {
    failure = fmt::format("{}.", error.what());
  }
  return run.finish(failure);
}

}  // namespace deltagate::extract
