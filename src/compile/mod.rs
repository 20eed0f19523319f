//! From the models of sensors to programs that are ready to run.

mod config;
mod history;
mod routing;
mod scope;
mod sensor;
mod shapes;
mod test_events;
mod trial;

use std::sync::Arc;

pub use config::Config;
use routing::compile_router;
pub(crate) use scope::Scope;
pub(crate) use sensor::CompiledSensor;

use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::eval::CompileOptions;
use crate::event::Schema;
use crate::load::{LoadedRules, Sources};
use crate::model::SensorModel;
use crate::resources::Needs;
use crate::runtime::{Parts, Route, Router};
use crate::syntax::with_deep_stack;
use crate::track::Trackers;

/// Sensors that are compiled but have no tables or databases yet.
pub(crate) struct Compiled {
    pub config: Config,
    /// Those of the rules, and then one for each tracker that has none of its name.
    pub sensors: Vec<CompiledSensor>,
    /// How many of them are the rules' own.
    pub declared: usize,
    pub router: Router,
    pub route: Route,
    pub trackers: Trackers,
    pub schema: Schema,
    pub parts: Parts,
    pub needs: Needs,
    pub sources: Sources,
    pub warnings: Vec<Diagnostic>,
}

impl Compiled {
    /// Reports the loader's problems together with the compiler's.
    pub fn new(
        loaded: &LoadedRules,
        config: &Config,
        options: CompileOptions,
    ) -> Result<Arc<Self>, Diagnostics> {
        with_deep_stack(|| Self::compile(loaded, config, options)).map(Arc::new)
    }

    fn compile(
        loaded: &LoadedRules,
        config: &Config,
        options: CompileOptions,
    ) -> Result<Self, Diagnostics> {
        let models = &loaded.sensors;
        let mut build = config.build(options);
        build.problems.clone_from(&loaded.problems);
        let mut parts = Parts::default();
        let router = compile_router(models, &mut build, &mut parts);
        let (trackers, implied) = Trackers::compile(models, &router, &mut build, &mut parts);
        let sensors = (models.iter().chain(&implied))
            .map(|model| CompiledSensor::new(model, models, &mut build, &mut parts, &trackers))
            .collect();
        build.problems.into_result()?;
        let route = match &config.sensor {
            None => Route::Choose,
            Some(name) => {
                Route::To(router.named(name).ok_or_else(|| unknown_sensor(name, models))?)
            }
        };
        Ok(Self {
            config: config.clone(),
            sensors,
            declared: models.len(),
            router,
            route,
            trackers,
            schema: build.schema,
            parts,
            needs: build.needs,
            sources: loaded.sources.clone(),
            warnings: loaded.warnings.iter().cloned().chain(loaded.sigma.warnings()).collect(),
        })
    }

    /// The name of the sensor at `position`, if the rules declare it.
    pub fn sensor_name(&self, position: usize) -> Option<&str> {
        self.sensors[..self.declared].get(position).map(|sensor| &*sensor.program.name)
    }
}

fn unknown_sensor(name: &str, models: &[SensorModel]) -> Diagnostic {
    let names: Vec<_> = models.iter().map(|model| &*model.name.text).collect();
    Code::UnknownName
        .error(format_args!("there is no sensor named `{name}`"))
        .help(format_args!("the sensors are {}", names.join(", ")))
        .did_you_mean(name, names)
}
