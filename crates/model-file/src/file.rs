//! A model together with the text that it came from.

use std::collections::BTreeMap;
use std::path::Path;

use retrograde_core_types::{Bsde, BsdeProblem, Fault, Law, Model, ModelProblem, Place, Plant, PlantModel, Terms};
use retrograde_expr::{Expr, evaluate, nearest_name};
use retrograde_lob_sim::{Maker, Market, MarketMaking};
use retrograde_mkv_embedding::Embedding;

use crate::assemble::{Contents, assemble};
use crate::document::{Item, Value};
use crate::meanings::Meanings;
use crate::source::{Span, read_text, too_large};
use crate::{BuiltIn, Error, MAX_FILE_BYTES, Override, built_in, schema};

/// A model that has been read, and can show any later fault on the line that it came from.
#[derive(Clone, Debug)]
pub struct ModelFile {
    pub(crate) root: Item,
    pub(crate) overrides: Vec<Override>,
    contents: Contents,
}

impl ModelFile {
    /// Reads a file or, if there is none at that path, the built-in model of that name.
    pub fn open(path_or_name: impl AsRef<Path>, overrides: &[Override]) -> Result<Self, Error> {
        let path = path_or_name.as_ref();
        let name = path.to_string_lossy();
        if !path.is_file()
            && let Ok(model) = BuiltIn::named(&name)
        {
            return Self::parse(model.text, model.name, Path::new(""), overrides);
        }
        if let Ok(false) = path.try_exists() {
            let help = match nearest_name(&name, built_in().iter().map(|model| model.name)) {
                Some(nearest) => format!("did you mean the built-in model `{nearest}`?"),
                None => "`retrograde models` lists the built-in ones".into(),
            };
            return Err(Error::new(format!("there is no file or built-in model `{name}`")).help(help));
        }
        Self::parse(&read_text(path, MAX_FILE_BYTES)?, &name, path.parent().unwrap_or(path), overrides)
    }

    /// Reads a text. Messages call it `name`, and its CSV files are found from `base_dir`.
    pub fn parse(text: &str, name: &str, base_dir: &Path, overrides: &[Override]) -> Result<Self, Error> {
        if text.len() > MAX_FILE_BYTES {
            return Err(too_large(name, MAX_FILE_BYTES));
        }
        Self::read(&Span::whole(name, text, base_dir), overrides)
    }

    pub(crate) fn read(text: &Span, overrides: &[Override]) -> Result<Self, Error> {
        let mut root = Item::document(text)?;
        let kind = schema::check(&root)?;
        overrides.iter().try_for_each(|each| each.apply(&mut root))?;
        let contents = assemble(&root, kind)?;
        Ok(Self { root, overrides: overrides.to_vec(), contents })
    }

    /// The same model with further overrides. The CSV files that it has read are not read again.
    pub fn with(&self, overrides: &[Override]) -> Result<Self, Error> {
        let source = &self.root.span.source;
        let text = Span { source: source.clone(), range: 0..source.text.len() };
        let mut file = Self::read(&text, &[&self.overrides, overrides].concat())?;
        let Terms { start, noiseless, .. } = self.model().terms;
        (file.contents.model.terms.start, file.contents.model.terms.noiseless) = (start, noiseless);
        Ok(file)
    }

    /// The name that messages give it.
    pub fn name(&self) -> &str {
        &self.root.span.source.name
    }

    /// The text as it was written, without the overrides.
    pub fn text(&self) -> &str {
        &self.root.span.source.text
    }

    /// The entries of `[define]`, in the variables of the model as it was written.
    pub fn definitions(&self) -> &[(String, Expr)] {
        &self.contents.definitions
    }

    /// The value of a parameter, as a constant expression.
    pub fn parameter(&self, name: &str) -> Result<Expr, Error> {
        let all = &self.contents.parameters;
        let unknown = || Error::unknown("parameter", name, all.iter().map(|(known, _)| known.as_str()));
        let (_, meaning) = all.iter().find(|(known, _)| known == name).ok_or_else(unknown)?;
        let written = self.embedding().map_or(self.model(), |embedding| &embedding.mean_field().particle);
        let bindings: Vec<_> = written.parameters.iter().map(|own| (own.variable.clone(), own.value.clone())).collect();
        let entries = evaluate(meaning, &bindings).map_err(|error| Error::new(format!("`{name}`: {error}")))?;
        Ok(Expr::constant(meaning.shape(), entries))
    }

    /// The model, with the overrides applied. For a BSDE it is the forward part, and for a mean-field model the
    /// derived control problem.
    pub fn model(&self) -> &Model {
        &self.contents.model
    }

    /// The BSDE, if the model is one.
    pub fn bsde(&self) -> Option<&Bsde> {
        self.contents.bsde.as_ref()
    }

    /// The reduction of a mean-field model, if the model is one.
    pub fn embedding(&self) -> Option<&Embedding> {
        self.contents.embedding.as_ref()
    }

    /// The continuous-time model, if the model is one.
    pub fn plant(&self) -> Option<&PlantModel> {
        self.contents.plant.as_ref()
    }

    /// The order book and the maker's terms, if the model is of the kind `market-making`.
    pub fn market(&self) -> Option<&(Market, Maker)> {
        self.contents.market.as_ref()
    }

    /// The `[solver]` table, `method` included.
    pub fn solver_options(&self) -> BTreeMap<String, String> {
        self.contents.options.clone()
    }

    /// Checks a decision problem and makes it ready to solve.
    pub fn compile(&self) -> Result<ModelProblem, Error> {
        if self.bsde().is_some() {
            return Err(Error::new("a BSDE is not a decision problem").help("call `compile_bsde`"));
        } else if self.plant().is_some() {
            return Err(Error::new("a continuous-time model has no steps").help("call `compile_plant`"));
        } else if self.market().is_some() {
            return Err(Error::new("a market-making model has no steps").help("call `compile_market`"));
        }
        self.model().compile().map_err(|fault| self.locate(&fault))
    }

    /// Checks a BSDE and makes it ready to solve.
    pub fn compile_bsde(&self) -> Result<BsdeProblem, Error> {
        let bsde = self.bsde().ok_or_else(|| Error::new("this model is not a BSDE").help("call `compile`"))?;
        bsde.compile().map_err(|fault| self.locate(&fault))
    }

    /// Checks a continuous-time model and makes it ready to solve.
    pub fn compile_plant(&self) -> Result<Plant, Error> {
        let plant =
            self.plant().ok_or_else(|| Error::new("this model is not in continuous time").help("call `compile`"))?;
        plant.compile().map_err(|fault| self.locate(&fault))
    }

    /// Checks a market-making model and makes it ready to solve.
    pub fn compile_market(&self) -> Result<MarketMaking, Error> {
        let (market, maker) =
            self.market().ok_or_else(|| Error::new("this model has no order book").help("call `compile`"))?;
        MarketMaking::new(market, maker).map_err(|fault| self.locate(&fault))
    }

    /// The same model from `step` on, with its initial state there.
    pub fn starting_at(self, step: usize) -> Result<Self, Error> {
        self.with_terms(|terms| terms.start = step)
    }

    /// The same model with its noise switched off. Its value is the intrinsic one.
    pub fn without_noise(self) -> Result<Self, Error> {
        self.with_terms(|terms| terms.noiseless = true)
    }

    fn with_terms(mut self, change: impl FnOnce(&mut Terms)) -> Result<Self, Error> {
        if self.bsde().is_some() || self.plant().is_some() || self.embedding().is_some() || self.market().is_some() {
            return Err(Error::new("this kind of model has no intrinsic value and no start step"));
        }
        change(&mut self.contents.model.terms);
        Ok(self)
    }

    /// Shows a fault at its place in the file, or at the nearest key that encloses that place.
    pub fn locate(&self, fault: &Fault) -> Error {
        locate(&self.root, fault)
    }
}

pub(crate) fn locate(root: &Item, fault: &Fault) -> Error {
    let error = Error::from(fault.clone());
    let Some(place) = &fault.place else { return error };
    match enclosing(root, place) {
        Some(item) => error.at(&item.span),
        None => error.saying(format!("{} (in `{place}`)", fault.message)),
    }
}

/// The item at `place`, or the nearest one on the way there.
pub(crate) fn enclosing<'a>(root: &'a Item, place: &Place) -> Option<&'a Item> {
    let path = place.0.split('.').scan(root, |item, key| {
        *item = match &item.value {
            Value::List(items) => items.get(key.parse::<usize>().ok()?)?,
            _ => item.get(key)?,
        };
        Some(*item)
    });
    path.last()
}

/// Reads a law as a model would write it, such as `normal(0, 1)`. Its arguments are constants.
pub fn parse_law(text: &str) -> Result<Law, Error> {
    Meanings::default().law(&Item::bare(Span::whole("LAW", text, Path::new(""))))
}
