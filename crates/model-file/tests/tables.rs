//! CSV files give the same numbers however they were saved, or say what is in doubt.

mod common;

use retrograde_core_types::Parameter;
use retrograde_expr::Shape;
use retrograde_model_file::{Error, MAX_CSV_CELLS, ModelFile};

const PRICE: &str = "column = \"spot price\"";

fn read(csv: &str, keys: &str) -> Result<Parameter, Error> {
    let directory = tempfile::tempdir().unwrap();
    let model = directory.path().join("model.toml");
    std::fs::write(directory.path().join("data.csv"), csv).unwrap();
    std::fs::write(&model, format!("{}parameters.p = {{ csv = \"data.csv\", {keys} }}", common::HEAD)).unwrap();
    ModelFile::open(&model, &[]).map(|file| file.model().parameters[0].clone())
}

#[test]
fn every_dialect_gives_the_same_numbers() {
    for csv in [
        "hour,spot price\n0,1250.5\n1,-0.25\n2,3\n",
        "\u{feff}spot price,hour\r\n1250.5,0\r\n-0.25,1\r\n3,2",
        "hour,spot price\r0,1250.5\r1,-0.25\r2,3\r",
        "hour;spot price\n0;1250,5\n1;-0,25\n2;3\n",
        "hour;spot price\n0;1250.5\n1;-0.25\n2;3\n",
        "sep=;\nhour;spot price\n0;1.250,50 €\n1;−0,25 €\n2;3 €\n",
        "hour\tspot price\n0\t1\u{a0}250,5\n1\t-0,25\n2\t3\n",
        "hour|spot price\n0|1.2505E+03\n1|-.25\n2|+3.\n",
        " Hour , Spot_Price \n 0 , 1250.5 \n\n,\n1, -0.25\n2, 3\n\n\n",
        "Spot price\nExported 2024, by us\n\nhour,spot price\n0,1250.5\n1,-0.25\n2,3\n",
        "Spot price;;\n;;\nhour;spot price;\n0;1250,5;\n1;-0,25;\n2;3;\n",
        "\"hour\",\"spot price\"\n\"0\",\"$1,250.50\"\n\"1\",\"($0.25)\"\n\"2\",\"3\"\n",
        "note,spot price\n\"a, b\nc\",1250.5,\n# checked\n,-0.25,\nd,3,\n",
        "year,spot price\nwet,1250.5\naverage,-0.25\ndry,3\n\nSource: the exchange\n",
        "spot price\n1250,5\n-0,25\n3\n\n",
        "Spot price\n\nspot price,\n1250.5,\n-0.25,\n3,\n",
    ] {
        let parameter = read(csv, PRICE).unwrap_or_else(|error| panic!("{csv}\n{error}"));
        assert_eq!(parameter.value, [1250.5, -0.25, 3.0], "{csv}");
    }
}

#[test]
fn columns_make_a_matrix_in_the_order_asked() {
    let parameter = read("a,b,A\n1,2,3\n4,5,6\n7,8,9", "columns = [\"A\", \"a\"]").unwrap();
    assert_eq!(
        (parameter.variable.shape(), parameter.value),
        (Shape::Matrix(3, 2), vec![3.0, 1.0, 6.0, 4.0, 9.0, 7.0])
    );
}

#[test]
fn empty_cells_keep_their_place_and_their_row() {
    for (csv, row) in [
        ("hour,spot price\r\n\r\n0,1\r\n\r\n1,\r\n2,3", 5),
        ("hour,spot price\n0,1\n1\n2,3", 3),
        ("hour,spot price\n0,1\n1,#N/A\n2,3", 3),
        ("spot price\n1\n\n3\n\n", 3),
        ("spot price\n1\n\"\"\n3", 3),
    ] {
        let Parameter { value, gaps, .. } = read(csv, PRICE).unwrap();
        assert!(matches!(value[..], [1.0, gap, 3.0] if gap.is_nan()), "{csv}: {value:?}");
        assert_eq!(gaps, [(1, format!("row {row} of data.csv"))].into());
    }
    assert_eq!(read("spot price\n\n2", PRICE).unwrap().gaps, [(0, "row 2 of data.csv".into())].into());
}

#[test]
fn the_decimal_mark_comes_from_the_file_or_the_model() {
    for (csv, decimal, expected) in [
        ("a;spot price\n1;1,250", "", 1.25),
        ("a;spot price\n0,5;1.250", "", 1250.0),
        ("a;spot price\n0.5;1.250", "", 1.25),
        ("a;spot price\n1;1.250", ", decimal = \",\"", 1250.0),
        ("a,spot price\n1,1.250", "", 1.25),
        ("a,spot price\n1,\"1,250\"", ", decimal = \".\"", 1250.0),
    ] {
        assert_eq!(read(csv, &format!("{PRICE}{decimal}")).unwrap().value, [expected], "{csv}");
    }
}

#[test]
fn doubt_is_an_error_that_names_the_cause() {
    for (csv, says) in [
        ("", "data.csv is empty"),
        ("hour,spot price\n", "no numbers below"),
        ("Title\nhour;spot prize\n0;1", "did you mean `spot prize`?"),
        ("0,1\n1,2", "names the columns"),
        ("spot price,spot price\n1,2", "more than one column"),
        ("hour,spot price\n0,1\n1,abc", "row 3 of data.csv: `abc` in the column `spot price` is not a number"),
        ("hour,spot price\n0,1\n1,2,5", "row 3 of data.csv: there are 3 cells"),
        ("hour;spot price\n0;1.250", "`decimal = "),
        ("hour,spot price\n0,\"1,250\"", "`decimal = "),
        ("hour;spot price\n0;1,5\n1;2.5", "different decimal mark"),
        ("hour,spot price\n0,5%", "percentage"),
        ("hour,spot price\n0,1\n1,2\nTotal,3", "row 4 of data.csv: `Total` marks a summary"),
        ("hour,spot price\n0,1\n1,2\nAverage,1.5", "`Average` marks a summary"),
        ("spot price,note\n1,\"open\n2,b\n3,c", "row 2 of data.csv: a quote opens"),
    ] {
        let error = read(csv, PRICE).expect_err(csv).to_string();
        assert!(error.contains(says), "{csv}\n{error}");
    }
    assert!(read("a\n1", "colum = \"a\"").unwrap_err().to_string().contains("did you mean `column`?"));
}

#[test]
fn the_number_of_cells_is_limited() {
    let column = |rows| format!("spot price\n{}", "1\n".repeat(rows));
    assert_eq!(read(&column(MAX_CSV_CELLS), PRICE).unwrap().value.len(), MAX_CSV_CELLS);
    assert!(read(&column(MAX_CSV_CELLS + 1), PRICE).unwrap_err().message().contains("at most"));
}
